//! Signed mail through a real exim, from SMTP on loopback to a mailbox file.

use std::process::Stdio;

use crate::mediators::{CA, free_port};
use crate::postgres::ServerFolder;
use crate::sandbox::{Running, Sandbox, wait_until};

const SEND: &str = "import smtplib, sys
message = sys.stdin.buffer.read().replace(b'\\n', b'\\r\\n')
with smtplib.SMTP('127.0.0.1', int(sys.argv[1]), 'localhost', 20) as server:
    server.sendmail('alice@example.org', [sys.argv[2] + '@example.org'], message)";

pub(crate) fn mail_verifies_after_delivery() {
    let (sandbox, folder, port) = (Sandbox::with_ca(), ServerFolder::new(), free_port());
    sandbox.add_user("alice", &sandbox.add_replica("med", ""), 99);
    let _mediator = sandbox.serve("med", "");
    sandbox.write("send.py", SEND);
    // With no transport but the file, nothing can leave this machine.
    folder.shell(&format!(
        "cat > settings <<END
primary_hostname = example.org
exim_user = $(id -u)
exim_group = $(id -g)
deliver_drop_privilege
keep_environment =
spool_directory = $PWD/spool
log_file_path = $PWD/%slog
local_interfaces = 127.0.0.1.{port}
tls_advertise_hosts =
acl_smtp_rcpt = accept control = submission/sender_retain
begin routers
all:
  driver = accept
  local_parts = plain : attachment : forwarded
  transport = mailbox
begin transports
mailbox:
  driver = appendfile
  file = $PWD/\\$local_part_data
  delivery_date_add
  return_path_add
END"
    ));
    let line = format!("-C {}/settings -bdf -odi", folder.path().display());
    let _exim = Running(folder.command("exim4", &line).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let head = "From: A. Liddell <alice@example.org>\nTo: Zoë <z@example.org>,\n b@example.org\nSubject: Grüße";
    let attachment = format!(
        "Content-Type: image/png; name=\"café.png\"\nContent-Transfer-Encoding: base64\n\n{}\n",
        "AAEC".repeat(400)
    );
    for (name, rest) in [
        ("plain", &*format!("\nFrom here \n.\n10 € {}\n", "long ".repeat(400))),
        ("attachment", &attachment),
        ("forwarded", "Content-Type: message/rfc822\n\nFrom: Zoë <z@example.org>\n\nFrom me\n"),
    ] {
        let sign = format!("mail sign -k alice {CA} --sendmail python3 send.py {port} {name}");
        sandbox.piped(&sign, format!("{head}\n{rest}").as_bytes()).expect(0, "");
        let delivered = || std::fs::read_to_string(folder.path().join(name)).unwrap_or_default();
        wait_until(|| delivered().ends_with("--\n\n"));
        assert!(delivered().contains("\nReceived: ") && delivered().contains("\nMessage-Id: "));
        sandbox.piped(&format!("mail verify {CA}"), delivered().as_bytes()).expect(0, "");
    }
}
