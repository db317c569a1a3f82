//! The stack that is zeroed after a base scheme's call must cover all that the call used.

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use evosign::hazmat;

const WATCHED: usize = 1 << 20;

pub(crate) fn declared_usage_covers_the_real_one() {
    for name in [
        "ed25519",
        "ecdsa-p256",
        "ecdsa-p384",
        "ml-dsa-44",
        "ml-dsa-65",
        "ml-dsa-87",
        "ecdsa-p384(rfc6979)",
        "dsa-2048",
        "elgamal-2048",
        "rabin-2048",
        "effs(32, 4)",
        "effs(8, 1, 4096, no-crt)",
        "rsa-2048",
        "rsa-4096(provable)",
    ] {
        let scheme = hazmat::base_scheme(name).unwrap();
        let make =
            || scheme.restore(scheme.generate(&[7; 32]).unwrap().expose_secret(), 0).unwrap();
        let key = make();
        let sign = || key.sign(b"message", &mut vec![0; scheme.signature_len()]).unwrap();
        let works: [(&(dyn Fn() + Sync), _); 2] =
            [(&|| drop(make()), scheme.stack_usage()), (&sign, scheme.signing_stack_usage())];
        for (work, declared) in works {
            let used = std::thread::scope(|scope| {
                let thread = std::thread::Builder::new().stack_size(4 * WATCHED);
                thread.spawn_scoped(scope, || depth_of(work)).unwrap().join().unwrap()
            });
            assert!((512..=declared).contains(&used), "{name} uses {used} bytes");
        }
    }
}

fn depth_of(work: &dyn Fn()) -> usize {
    let (memory, mut stack) = (File::open("/proc/self/mem").unwrap(), vec![0; WATCHED]);
    let top = (&raw const memory).addr();
    // The first run also sets up the thread's allocator and AWS-LC, before any secret is in play.
    work();
    zeroize::zeroize_stack::<{ 2 * WATCHED }>();
    black_box(work)();
    memory.read_exact_at(&mut stack, (top - WATCHED) as u64).unwrap();
    WATCHED - stack.iter().position(|byte| *byte != 0).unwrap()
}
