import java.util.Scanner;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderLatchListener;
import org.apache.curator.retry.RetryForever;

/** Usage: Member ADDRESS ROLE SESSION_MS. Behaves as bench/member.cpp does. */
public class Member {
  public static void main(String[] args) throws Exception {
    int session = Integer.parseInt(args[2]);
    CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], session, session, new RetryForever(100));
    client.start();
    client.blockUntilConnected();
    Scanner input = new Scanner(System.in);
    do {
      try (LeaderLatch latch = new LeaderLatch(client, "/" + args[1])) {
        latch.addListener(new LeaderLatchListener() {
          public void isLeader() {
            System.out.println("leading");
          }

          public void notLeader() {}
        });
        latch.start();
        input.nextLine();
      }
    } while (input.nextLine() != null);
  }
}
