import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.MessageListener;

/** Usage: Plain BROKER TOPIC RECORDS WARM_UP. A listener that does nothing, without the annotation's reflection. */
public class Plain {
  public static void main(String[] args) throws Exception {
    Trial trial = new Trial(args);
    MessageListener<byte[], byte[]> listener = record -> trial.tally().add(record.key(), record.value(), record.offset());
    var properties = new ContainerProperties(trial.topic());
    properties.setMessageListener(listener);
    properties.setMicrometerEnabled(false);
    properties.setSyncCommits(false);
    var container = new ConcurrentMessageListenerContainer<byte[], byte[]>(
        new DefaultKafkaConsumerFactory<>(trial.consumerSettings()), properties);
    container.setConcurrency(Runtime.getRuntime().availableProcessors());
    container.start();
    try {
      trial.tally().await();
    } finally {
      container.stop();
    }
    System.out.println("{" + trial.tally().fields() + "}");
  }
}
