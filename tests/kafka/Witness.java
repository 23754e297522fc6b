import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

/** Kafka's own clients, as a second opinion for the tests. The arguments are an address, a verb and its objects. */
public class Witness {
  public static void main(String[] args) throws Exception {
    try (var admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
      switch (args[1]) {
        case "take-over" -> takeOver(admin, args[0], args[2], args[3]);
        case "join" -> join(args[0], args[2], args[3]);
        case "add-scram-users" -> {
          for (int i = 3; i < args.length; i++) addScramUser(admin, args[i], args[2]);
        }
        default -> throw new IllegalArgumentException(args[1]);
      }
    }
  }

  /** Prints the role's producer id and epoch, takes it, commits twice, and prints them again. */
  static void takeOver(Admin admin, String address, String role, String topic) throws Exception {
    describe(admin, role);
    Map<String, Object> settings = Map.of("bootstrap.servers", address, "transactional.id", role);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      for (int i = 0; i < 2; i++) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(topic, "key", "java"));
        producer.commitTransaction();
      }
    }
    describe(admin, role);
  }

  static void describe(Admin admin, String role) throws Exception {
    var description = admin.describeTransactions(List.of(role)).description(role).get();
    System.out.println(description.producerId() + " " + description.producerEpoch());
  }

  /** Is a member of the group until it is killed. */
  static void join(String address, String group, String topic) {
    Map<String, Object> settings = Map.of("bootstrap.servers", address, "group.id", group);
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (true) {
        consumer.poll(java.time.Duration.ofMillis(100));
        if (!consumer.assignment().isEmpty()) System.out.println("joined");
      }
    }
  }

  static void addScramUser(Admin admin, String user, String password) throws Exception {
    for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
      var credential = new UserScramCredentialUpsertion(user, new ScramCredentialInfo(mechanism, 4096), password);
      admin.alterUserScramCredentials(List.of(credential)).all().get();
    }
  }
}
