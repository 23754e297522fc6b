import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;

/**
 * Usage: JavaHolder BROKERS ROLE. Takes the role as a Java client of the protocol does, writes three leases as "java",
 * and prints the coordinator's token.
 */
public class JavaHolder {
  static final String TOPIC = "__coordination_state";

  public static void main(String[] args) throws Exception {
    String role = args[1];
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "transactional.id", role);
    try (Admin admin = Admin.create(settings);
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.initTransactions();
      TransactionDescription minted = describe(admin, role);
      int hash = Utils.toPositive(Utils.murmur2(role.getBytes(StandardCharsets.UTF_8)));
      int partition = hash % producer.partitionsFor(TOPIC).size();
      for (int i = 0; i < 3; i++) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(TOPIC, partition, key(role), lease(minted))).get();
        producer.commitTransaction();
      }
      TransactionDescription now = describe(admin, role);
      System.out.print(now.producerId() + ":" + now.producerEpoch());
    }
  }

  static TransactionDescription describe(Admin admin, String role) throws Exception {
    return admin.describeTransactions(List.of(role)).description(role).get();
  }

  static byte[] key(String role) throws Exception {
    var bytes = new ByteArrayOutputStream();
    var out = new DataOutputStream(bytes);
    out.writeShort(0);
    out.writeShort(1);
    out.writeUTF(role);
    out.writeUTF("");
    return bytes.toByteArray();
  }

  static byte[] lease(TransactionDescription token) throws Exception {
    var bytes = new ByteArrayOutputStream();
    var out = new DataOutputStream(bytes);
    long now = System.currentTimeMillis();
    out.writeShort(0);
    out.writeUTF("java");
    out.writeLong(token.producerId());
    out.writeShort(token.producerEpoch());
    out.writeLong(now);
    out.writeLong(now + 600_000);
    return bytes.toByteArray();
  }
}
