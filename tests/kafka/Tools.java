import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.kafka.common.utils.Exit;

/**
 * Runs Kafka's command-line tools, all in one process because each takes seconds to start. A line of the file is a
 * script's name and its arguments, each ended by a NUL.
 */
public class Tools {
  public static void main(String[] args) throws Exception {
    Exit.setExitProcedure((status, message) -> {
      if (status != 0) System.exit(status);
    });
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String[] words = line.split("\0");
      Object arguments = Arrays.copyOfRange(words, 1, words.length);
      tool(words[0]).getMethod("main", String[].class).invoke(null, arguments);
    }
  }

  static Class<?> tool(String script) throws ClassNotFoundException {
    String name = switch (script) {
      case "kafka-topics.sh" -> "TopicCommand";
      case "kafka-acls.sh" -> "AclCommand";
      case "kafka-configs.sh" -> "ConfigCommand";
      default -> throw new IllegalArgumentException(script);
    };
    try {
      return Class.forName("org.apache.kafka.tools." + name);
    } catch (ClassNotFoundException stillInScala) {
      return Class.forName("kafka.admin." + name);
    }
  }
}
