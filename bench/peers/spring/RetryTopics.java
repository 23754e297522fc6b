import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.retrytopic.RetryTopicConfigurationSupport;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * Usage: RetryTopics BROKER TOPIC RECORDS WARM_UP FAILING. Fails on keys that start with '!'. It times the healthy
 * RECORDS, and then waits for the FAILING ones in the dead-letter topic.
 */
@EnableKafka
@Configuration(proxyBeanMethods = false)
public class RetryTopics extends RetryTopicConfigurationSupport {
  public static void main(String[] args) throws Exception {
    Trial trial = new Trial(args);
    Listener listener = new Listener(trial.tally(), new Semaphore(0));
    System.setProperty("topic", trial.topic());
    try (var context = new AnnotationConfigApplicationContext()) {
      context.registerBean(Trial.class, () -> trial);
      context.registerBean(Listener.class, () -> listener);
      context.register(RetryTopics.class);
      context.refresh();
      trial.tally().await();
      if (!listener.dead().tryAcquire(Integer.parseInt(args[4]), 5, TimeUnit.MINUTES)) {
        throw new TimeoutException("only " + listener.dead().availablePermits() + " dead letters came");
      }
    }
    System.out.println("{" + trial.tally().fields() + "}");
  }

  record Listener(Tally tally, Semaphore dead) {
    // One retry, when layby makes its first. The suffixes keep each run out of the others' topics.
    @RetryableTopic(
        attempts = "2",
        backOff = @BackOff(5000),
        concurrency = "1",
        retryTopicSuffix = "-retry-#{T(java.lang.ProcessHandle).current().pid()}",
        dltTopicSuffix = "-dlt-#{T(java.lang.ProcessHandle).current().pid()}")
    @KafkaListener(topics = "${topic}")
    public void handle(ConsumerRecord<byte[], byte[]> record) {
      if (record.key()[0] == '!') {
        tally.checkOrder(record.key(), record.value());
        throw new IllegalStateException("the bank did not answer");
      }
      tally.add(record.key(), record.value(), record.offset());
    }

    @DltHandler
    public void bury(ConsumerRecord<byte[], byte[]> record) {
      dead.release();
    }
  }

  /** Otherwise each failure drops what was fetched. */
  @Override
  protected void configureCustomizers(CustomizersConfigurer customizers) {
    customizers.customizeErrorHandler(handler -> handler.setSeekAfterError(false));
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<byte[], byte[]> kafkaListenerContainerFactory(Trial trial) {
    var factory = new ConcurrentKafkaListenerContainerFactory<byte[], byte[]>();
    factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(trial.consumerSettings()));
    // One for each partition, since each waits for its sends.
    factory.setConcurrency(8);
    factory.getContainerProperties().setMicrometerEnabled(false);
    factory.getContainerProperties().setSyncCommits(false);
    return factory;
  }

  /** The listener waits for each send, so the producer must not linger. */
  @Bean
  KafkaTemplate<byte[], byte[]> kafkaTemplate(Trial trial) {
    Map<String, Object> settings = Map.of("bootstrap.servers", trial.broker(), "linger.ms", 0);
    return new KafkaTemplate<>(
        new DefaultKafkaProducerFactory<>(settings, new ByteArraySerializer(), new ByteArraySerializer()));
  }

  @Bean
  KafkaAdmin kafkaAdmin(Trial trial) {
    return new KafkaAdmin(Map.of("bootstrap.servers", trial.broker()));
  }

  @Bean
  ThreadPoolTaskScheduler taskScheduler() {
    return new ThreadPoolTaskScheduler();
  }
}
