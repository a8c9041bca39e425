import java.nio.file.*;
import java.util.logging.*;

class Billing {
    static void settle() {
        try {
            byte[] ledger = new byte[40 << 20];
            Files.readAllLines(Path.of(System.getenv("HOME"), "etc/rates.csv"));
        } catch (java.io.IOException cause) {
            throw new IllegalStateException("settlement failed", cause);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (Logger log = Logger.getLogger("billing"); ; Thread.sleep(1000)) {
            try {
                settle();
                log.info("settled");
            } catch (RuntimeException error) {
                log.log(Level.SEVERE, "the batch was not settled", error);
            }
        }
    }
}
