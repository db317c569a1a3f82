//! An audit that cannot be carried out gives no verdict.

use crate::sandbox::{EVOSIGN, Ran, SEAL, Sandbox, VERIFY};

#[test]
fn a_long_chain_is_not_passed_without_room_for_its_temporary_file() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", "\n".repeat(1_400_000));
    sandbox.ok(&format!("{SEAL} app.log"));
    let mut verify = sandbox.command(EVOSIGN, &format!("{VERIFY} app.log"));
    Ran::from(verify.env("TMPDIR", "absent").output().unwrap()).expect(2, "temporary file");
}
