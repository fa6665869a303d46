import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** The orders workload in Flink SQL. Arguments: the broker, the JDBC URL, and the database's user, who is also its password. */
public class Peer {
    public static void main(String[] args) throws Exception {
        Configuration job = new Configuration();
        for (String host : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) {
            job.setString(host, "127.0.0.1");
        }
        job.setString("parallelism.default", "2");
        job.setString("pipeline.object-reuse", "true");
        job.setString("table.exec.sink.upsert-materialize", "NONE");
        job.setString("table.exec.sink.keyed-shuffle", "NONE");
        job.setString("execution.checkpointing.interval", "10 s");

        String columns = "id bigint, customer string, status string, total decimal(12,2), currency string, items int,"
            + " paid boolean, created_at string, note string";
        TableEnvironment tables = TableEnvironment.create(job);
        tables.executeSql("""
            create table source (%s) with ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json',
              'properties.bootstrap.servers' = '%s', 'properties.group.id' = '%s', 'properties.max.poll.records' = '5000',
              'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')
            """.formatted(columns, args[0], args[2]));
        tables.executeSql("""
            create table sink (%s, primary key (id) not enforced) with ('connector' = 'jdbc', 'table-name' = 'orders',
              'url' = '%s?reWriteBatchedInserts=true&stringtype=unspecified', 'username' = '%s', 'password' = '%3$s',
              'sink.buffer-flush.max-rows' = '2000', 'sink.buffer-flush.interval' = '200 ms')
            """.formatted(columns, args[1], args[2]));
        tables.executeSql("insert into sink select * from source").await();
        System.exit(0);
    }
}
