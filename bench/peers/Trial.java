import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** The arguments that every Kafka peer starts with: BROKER TOPIC RECORDS WARM_UP. */
record Trial(String broker, String topic, Tally tally) {
  Trial(String[] args) {
    this(args[0], args[1], new Tally(Long.parseLong(args[2]), Long.parseLong(args[3])));
  }

  /** A new group's, tuned for throughput. Like librdkafka, it checks no CRC and lets the kernel size its buffer. */
  Map<String, Object> consumerSettings() {
    String bytes = "org.apache.kafka.common.serialization.ByteArrayDeserializer";
    return new HashMap<>(Map.of(
        "bootstrap.servers", broker,
        "group.id", "peer-" + UUID.randomUUID(),
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "key.deserializer", bytes,
        "value.deserializer", bytes,
        "check.crcs", false,
        "receive.buffer.bytes", -1,
        "max.poll.records", 5000));
  }
}
