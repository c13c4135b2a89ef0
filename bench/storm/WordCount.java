import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Word count on Storm with acking, in one worker, so that no tuple is serialized. The lines come from memory and the
 * totals stay there. Each pass over the lines is timed until its last ack.
 *
 * <p>Arguments: the file of lines, the number of passes, and the file for the results.
 */
public class WordCount {
    // A local cluster runs its components in this JVM, so they can share these with main.
    static List<String> lines;
    static final AtomicInteger unsent = new AtomicInteger();
    static final Semaphore passed = new Semaphore(0);
    static final List<Map<String, long[]>> totals = new CopyOnWriteArrayList<>();

    public static class Lines extends BaseRichSpout {
        SpoutOutputCollector out;
        int acked;

        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
        }

        public void nextTuple() {
            if (unsent.get() > 0) {
                int i = lines.size() - unsent.getAndDecrement();
                out.emit(new Values(lines.get(i)), i);
            }
        }

        public void ack(Object id) {
            if (++acked % lines.size() == 0) {
                passed.release();
            }
        }

        public void fail(Object id) {
            out.emit(new Values(lines.get((Integer) id)), id);
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("text"));
        }
    }

    public static class Split extends BaseBasicBolt {
        public void execute(Tuple line, BasicOutputCollector out) {
            for (String word : line.getString(0).split(" ")) {
                out.emit(new Values(word));
            }
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }
    }

    public static class Count extends BaseBasicBolt {
        final HashMap<String, long[]> counts = new HashMap<>();

        public void prepare(Map<String, Object> conf, TopologyContext context) {
            totals.add(counts);
        }

        public void execute(Tuple word, BasicOutputCollector out) {
            counts.computeIfAbsent(word.getString(0), w -> new long[1])[0]++;
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    public static void main(String[] args) throws Exception {
        lines = Files.readAllLines(Path.of(args[0]));
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("lines", new Lines());
        builder.setBolt("words", new Split()).localOrShuffleGrouping("lines");
        builder.setBolt("tally", new Count()).fieldsGrouping("words", new Fields("word"));

        // None of the optional bookkeeping. topology.producer.batch.size keeps its default of 1: with more, the last
        // lines of a pass time out in a local cluster, and are counted twice.
        Config conf = new Config();
        conf.setNumWorkers(1);
        conf.setNumAckers(1);
        conf.setNumEventLoggers(0);
        conf.setMaxSpoutPending(4096);
        conf.setStatsSampleRate(0.001);
        conf.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
        conf.put(Config.TOPOLOGY_ENABLE_MESSAGE_TIMEOUTS, true);
        new LocalCluster().submitTopology("wordcount", conf, builder.createTopology());

        StringBuilder results = new StringBuilder();
        for (int pass = Integer.parseInt(args[1]); pass > 0; pass--) {
            long began = System.nanoTime();
            unsent.set(lines.size());
            passed.acquire();
            results.append(System.nanoTime() - began).append(pass > 1 ? " " : "\n");
        }
        totals.forEach(counts -> counts.forEach((word, n) -> results.append(word + " " + n[0] + "\n")));
        Files.writeString(Path.of(args[2]), results);
        Runtime.getRuntime().halt(0);
    }
}
