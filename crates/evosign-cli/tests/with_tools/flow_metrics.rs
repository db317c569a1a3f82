//! The metrics of the flow relays, judged by Prometheus's own `promtool`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};

use crate::relays::Relay;
use crate::sandbox::{EVOSIGN, Sandbox, wait_until};

/// Returns the relay, and the address of its metrics.
fn start(sandbox: &Sandbox, line: &str) -> (Relay, SocketAddr) {
    let mut command = sandbox.command(EVOSIGN, &format!("{line} --metrics 127.0.0.1:0"));
    let mut relay = Relay::start_until(&mut command, "metrics at http://", |url| {
        url.trim_end_matches("/metrics").parse().unwrap()
    });
    let listening = relay.wait_for("listening on ").parse().unwrap();
    let metrics = std::mem::replace(&mut relay.address, listening);
    (relay, metrics)
}

fn get(address: SocketAddr, path: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: relay\r\nConnection: close\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

pub(crate) fn promtool_accepts_those_of_both_relays() {
    let sandbox = Sandbox::with_key("");
    let (receiver, of_receiver) = start(&sandbox, "flow recv -p my.pub --listen 127.0.0.1:0");
    let send = format!("flow send -k my.key --from 127.0.0.1:0 --to {}", receiver.address);
    let (sender, of_sender) = start(&sandbox, &send);
    let check = |address, samples: &[&str]| {
        let has = |sample: &&str| get(address, "/metrics").contains(&format!("\n{sample}\n"));
        wait_until(|| samples.iter().all(has));
        sandbox.write("metrics", get(address, "/metrics"));
        sandbox.shell("promtool check metrics < metrics");
        get(address, "/health");
    };
    check(of_receiver, &["evosign_flow_recv_verified_total 0"]);

    for host in 1..=50 {
        let socket = UdpSocket::bind(format!("127.0.0.{host}:0")).unwrap();
        socket.send_to(b"tick", sender.address).unwrap();
        socket.send_to(b"junk", receiver.address).unwrap();
    }
    check(of_sender, &["evosign_flow_send_datagrams_total 50", "evosign_flow_send_period 0"]);
    check(
        of_receiver,
        &[
            "evosign_flow_recv_verified_total 50",
            "evosign_flow_recv_lost 0",
            r#"evosign_flow_recv_rejections_total{reason="malformed"} 50"#,
            r#"evosign_flow_recv_rejected_from_total{source="127.0.0.7"} 1"#,
            r#"evosign_flow_recv_rejected_from_total{source="other"} 18"#,
        ],
    );
    assert_eq!(sandbox.text("metrics").matches("{source=").count(), 33);
    assert!(sandbox.text("metrics").contains("\nevosign_flow_recv_seconds_since_verified "));
    sender.stop().expect(0, "");
    receiver.stop().expect(1, "");
}
