import java.util.Map;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.retry.annotation.Backoff;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/**
 * Two Spring Kafka listeners that fail on every value but "fine", and run until they are killed. One has the recoverer,
 * and the other retry topics, which a value that starts with "fatal" goes past.
 *
 * <p>Arguments: BOOTSTRAP RECOVERED_TOPIC RETRIED_TOPIC. The dead-letter and retry topics must exist.
 */
@EnableKafka
@Configuration(proxyBeanMethods = false)
public class FailingConsumer {
  public static void main(String[] arguments) throws InterruptedException {
    System.setProperty("bootstrap", arguments[0]);
    System.setProperty("recovered", arguments[1]);
    System.setProperty("retried", arguments[2]);
    new AnnotationConfigApplicationContext(FailingConsumer.class);
    Thread.currentThread().join();
  }

  @KafkaListener(topics = "${recovered}", groupId = "${recovered}-group")
  public void recovered(String value) {
    handle(value);
  }

  @RetryableTopic(
      attempts = "2",
      backoff = @Backoff(1000),
      autoCreateTopics = "false",
      exclude = UnsupportedOperationException.class,
      traversingCauses = "true")
  @KafkaListener(topics = "${retried}", groupId = "${retried}-group")
  public void retried(String value) {
    handle(value);
  }

  private static void handle(String value) {
    if (value.startsWith("fatal")) throw new UnsupportedOperationException("cannot take " + value);
    if (!value.equals("fine")) throw new IllegalStateException("no stock for " + value);
  }

  @Bean
  KafkaTemplate<String, String> kafkaTemplate() {
    Map<String, Object> settings = Map.of("bootstrap.servers", System.getProperty("bootstrap"));
    return new KafkaTemplate<>(
        new DefaultKafkaProducerFactory<>(settings, new StringSerializer(), new StringSerializer()));
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(
      KafkaTemplate<String, String> template) {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", System.getProperty("bootstrap"), "auto.offset.reset", "earliest");
    var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
    factory.setConsumerFactory(
        new DefaultKafkaConsumerFactory<>(settings, new StringDeserializer(), new StringDeserializer()));
    factory.getContainerProperties().setPollTimeout(200);
    factory.setCommonErrorHandler(
        new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(0, 0)));
    return factory;
  }

  @Bean
  ThreadPoolTaskScheduler taskScheduler() {
    return new ThreadPoolTaskScheduler();
  }
}
