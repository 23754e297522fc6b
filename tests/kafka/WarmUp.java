import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Makes a new broker create its internal topics, which would cost its first clients a second of retries. */
public class WarmUp {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "transactional.id", "warm-up");
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var admin = Admin.create(settings)) {
      var offsets = admin.listConsumerGroupOffsets("warm-up").all();
      producer.initTransactions();
      offsets.get();
    }
  }
}
