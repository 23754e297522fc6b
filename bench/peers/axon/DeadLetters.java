import com.zaxxer.hikari.HikariDataSource;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.axonframework.common.jdbc.UnitOfWorkAwareConnectionProviderWrapper;
import org.axonframework.common.transaction.NoTransactionManager;
import org.axonframework.eventhandling.EventMessage;
import org.axonframework.eventhandling.EventMessageHandler;
import org.axonframework.eventhandling.GenericEventMessage;
import org.axonframework.eventhandling.Segment;
import org.axonframework.eventhandling.deadletter.DeadLetteringEventHandlerInvoker;
import org.axonframework.eventhandling.deadletter.jdbc.GenericDeadLetterTableFactory;
import org.axonframework.eventhandling.deadletter.jdbc.JdbcSequencedDeadLetterQueue;
import org.axonframework.messaging.unitofwork.BatchingUnitOfWork;
import org.axonframework.serialization.json.JacksonSerializer;

/**
 * Usage: DeadLetters JDBC_URL KEYS RECORDS_A_KEY. Parks every key in Axon's sequenced dead-letter queue, and then
 * drains them. The events come from memory, so Axon pays for neither an event store nor a token store.
 */
public final class DeadLetters {
  private static final int SEGMENTS = 2;
  private static final int BATCH = 1000;
  private static final int DRAINERS = 4;

  private final HikariDataSource database;
  private final int keys;
  private final int records;
  private final Tally tally;
  private final JdbcSequencedDeadLetterQueue<EventMessage<?>> queue;
  private final DeadLetteringEventHandlerInvoker invoker;
  private volatile boolean fixed;

  public static void main(String[] args) throws Exception {
    int keys = Integer.parseInt(args[1]);
    int each = Integer.parseInt(args[2]);
    try (var database = new HikariDataSource()) {
      database.setJdbcUrl(args[0]);
      // A unit of work then commits once.
      database.setAutoCommit(false);
      // The first round warms up the JVM and the database.
      new DeadLetters(database, Math.max(1, keys / 10), each).run();
      System.out.println(new DeadLetters(database, keys, each).run());
    }
  }

  private DeadLetters(HikariDataSource database, int keys, int each) {
    this.database = database;
    this.keys = keys;
    records = keys * each;
    tally = new Tally(records, 1);
    var serializer = JacksonSerializer.defaultSerializer();
    queue = JdbcSequencedDeadLetterQueue.<EventMessage<?>>builder()
        .processingGroup("bench")
        .connectionProvider(new UnitOfWorkAwareConnectionProviderWrapper(database::getConnection))
        .transactionManager(NoTransactionManager.INSTANCE)
        .genericSerializer(serializer)
        .eventSerializer(serializer)
        .maxSequences(keys + 1)
        .build();
    EventMessageHandler handler = this::handle;
    invoker = DeadLetteringEventHandlerInvoker.builder()
        .eventHandlers(handler)
        .sequencingPolicy(event -> event.getMetaData().get("key"))
        .queue(queue)
        .transactionManager(NoTransactionManager.INSTANCE)
        .enableSequenceIdentifierCache()
        .build();
  }

  private String run() throws Exception {
    createTable();
    List<Segment> segments = Segment.splitBalanced(Segment.ROOT_SEGMENT, SEGMENTS - 1);
    List<EventMessage<?>> events = IntStream.range(0, records).<EventMessage<?>>mapToObj(this::event).toList();
    double holding = seconds(SEGMENTS, thread -> hold(events, segments.get(thread)));
    long parked = queue.amountOfSequences();
    long held = queue.size();

    // As autovacuum would have, by the time that the bug is fixed.
    execute("VACUUM ANALYZE DeadLetterEntry");
    fixed = true;
    double draining = seconds(DRAINERS, this::drain);
    tally.await();
    return "{%s, \"parked\": %s, \"held\": %s, \"left\": %s, \"hold_s\": %s, \"drain_s\": %s}"
        .formatted(tally.fields(), parked, held, queue.size(), holding, draining);
  }

  private void createTable() throws SQLException {
    execute("DROP TABLE IF EXISTS DeadLetterEntry");
    queue.createSchema((connection, schema) -> {
      connection.setAutoCommit(true);
      return new GenericDeadLetterTableFactory() {
        @Override
        protected String serializedDataType() {
          return "BYTEA";
        }
      }.createTableStatement(connection, schema);
    });
    // Axon does not make this one. Without it, each key that is drained costs a scan of the table.
    execute("CREATE INDEX ON DeadLetterEntry (processingGroup, lastTouched)");
  }

  private void execute(String sql) throws SQLException {
    try (Connection connection = database.getConnection(); Statement statement = connection.createStatement()) {
      connection.setAutoCommit(true);
      statement.execute(sql);
    }
  }

  /** As bench/fill.cpp makes them. */
  private EventMessage<?> event(int index) {
    String value = (index + "x".repeat(256)).substring(0, 256);
    return new GenericEventMessage<>(value, Map.of("key", "key-" + index % keys, "offset", index));
  }

  private Object handle(EventMessage<?> event) {
    if (!fixed) throw new IllegalStateException("order 1234567 has no valid billing address");
    Number offset = (Number) event.getMetaData().get("offset");
    tally.add(bytes(event.getMetaData().get("key")), bytes(event.getPayload()), offset.longValue());
    return null;
  }

  /** What a streaming processor's thread does for its segment. */
  private void hold(List<EventMessage<?>> events, Segment segment) {
    var own = events.stream().filter(event -> segment.matches(event.getMetaData().get("key"))).toList();
    for (int from = 0; from < own.size(); from += BATCH) {
      var work = new BatchingUnitOfWork<>(own.subList(from, Math.min(from + BATCH, own.size())));
      var result = work.executeWithResult(() -> {
        invoker.handle(work.getMessage(), segment);
        return null;
      });
      if (result.isExceptional()) throw new IllegalStateException(result.exceptionResult());
    }
  }

  /** Each thread keeps to its own keys while it sees any, or they would all wait for the oldest. */
  private void drain(int thread) {
    while (invoker.process(letter -> drainerOf(letter.message()) == thread) || invoker.processAny()) {}
  }

  private static int drainerOf(EventMessage<?> event) {
    return Math.floorMod(event.getMetaData().get("key").hashCode(), DRAINERS);
  }

  private static double seconds(int threads, IntConsumer task) throws Exception {
    List<Callable<Object>> tasks = new ArrayList<>();
    IntStream.range(0, threads).forEach(thread -> tasks.add(Executors.callable(() -> task.accept(thread))));
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      long started = System.nanoTime();
      for (Future<Object> each : pool.invokeAll(tasks)) each.get();
      return (System.nanoTime() - started) / 1e9;
    } finally {
      pool.shutdown();
    }
  }

  private static byte[] bytes(Object text) {
    return text.toString().getBytes(StandardCharsets.UTF_8);
  }
}
