import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Counts the records of bench/fill.cpp, sums their offsets and checks each key's order. The clock and the CPU time run
 * from the end of the warm-up to the last record. Any thread may call it.
 */
final class Tally {
  private static final int MAX_KEYS = 100_000;

  private final long expected;
  private final long warmUp;
  private final AtomicLong count = new AtomicLong();
  private final AtomicLong offsets = new AtomicLong();
  private final AtomicLong outOfOrder = new AtomicLong();
  private final AtomicLongArray latest = new AtomicLongArray(MAX_KEYS);
  private final CountDownLatch done = new CountDownLatch(1);
  private final OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
  private volatile Moment first;
  private volatile Moment last;

  private record Moment(long nanos, long cpuNanos) {}

  /** The first {@code warmUp} of the {@code expected} records are not timed. */
  Tally(long expected, long warmUp) {
    this.expected = expected;
    this.warmUp = warmUp;
  }

  /** Counts a record that was handled. */
  void add(byte[] key, byte[] value, long offset) {
    checkOrder(key, value);
    offsets.addAndGet(offset);
    long now = count.incrementAndGet();
    if (now == warmUp) first = moment();
    if (now == expected) {
      last = moment();
      done.countDown();
    }
  }

  /** Counts a call that comes after one for a later record of its key. A value starts with its place in the topic. */
  void checkOrder(byte[] key, byte[] value) {
    int slot = (int) number(key);
    long place = number(value);
    if (place < latest.getAcquire(slot)) {
      outOfOrder.incrementAndGet();
    } else {
      latest.setRelease(slot, place);
    }
  }

  void await() throws InterruptedException, TimeoutException {
    if (!done.await(5, TimeUnit.MINUTES)) throw new TimeoutException(count + " of " + expected + " records came");
  }

  String fields() {
    return "\"records\": %s, \"offsets\": %s, \"out_of_order\": %s, \"warm_up\": %s, \"seconds\": %s, \"cpu_s\": %s"
        .formatted(count, offsets, outOfOrder, warmUp, (last.nanos - first.nanos) / 1e9,
            (last.cpuNanos - first.cpuNanos) / 1e9);
  }

  private Moment moment() {
    return new Moment(System.nanoTime(), system.getProcessCpuTime());
  }

  /** The first run of digits. */
  private static long number(byte[] text) {
    int at = 0;
    while (!Character.isDigit(text[at])) at++;
    long number = 0;
    while (at < text.length && Character.isDigit(text[at])) number = number * 10 + text[at++] - '0';
    return number;
  }
}
