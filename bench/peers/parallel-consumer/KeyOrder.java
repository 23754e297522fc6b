import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * Usage: KeyOrder BROKER TOPIC RECORDS WARM_UP CONCURRENCY MAX_WAIT_US. Parallel Consumer, ordered by key, with a
 * function that waits for a random time. Its Reactor module was no faster at waiting, nor batches at doing nothing.
 */
public class KeyOrder {
  public static void main(String[] args) throws Exception {
    Trial trial = new Trial(args);
    int concurrency = Integer.parseInt(args[4]);
    long maxWaitNanos = Long.parseLong(args[5]) * 1000;
    var settings = trial.consumerSettings();
    settings.put("max.poll.records", 1000);
    var options = ParallelConsumerOptions.<byte[], byte[]>builder()
        .consumer(new KafkaConsumer<>(settings))
        .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
        .maxConcurrency(concurrency)
        // With the buffer that it chooses itself, it is several times slower.
        .messageBufferSize(Math.max(3000, 10 * concurrency))
        .build();
    var consumer = ParallelStreamProcessor.createEosStreamProcessor(options);
    consumer.subscribe(List.of(trial.topic()));
    consumer.poll(record -> {
      if (maxWaitNanos > 0) LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(maxWaitNanos));
      trial.tally().add(record.key(), record.value(), record.offset());
    });
    try {
      trial.tally().await();
      System.out.println("{" + trial.tally().fields() + "}");
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
    // Closing it prints stack traces.
    System.exit(0);
  }
}
