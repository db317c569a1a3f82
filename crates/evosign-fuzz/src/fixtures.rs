//! The stored files of the other crates' tests, and folders for parsers that want a path.

use std::fs;
use std::path::{Path, PathBuf};

use evosign::{Registry, TrustedKeys, VerifyingKey};
use serde_json::Value;
use tempfile::TempDir;

/// One of the valid test vectors.
pub(crate) struct Vector {
    pub(crate) key: VerifyingKey,
    pub(crate) message: Vec<u8>,
    pub(crate) signature: Vec<u8>,
    pub(crate) secret: Option<Vec<u8>>,
}

/// A folder that is removed when dropped.
pub(crate) struct Scratch(TempDir);

pub(crate) fn read(name: &str) -> Vec<u8> {
    let owner = if name.starts_with("sas/") { "../evosign-cli" } else { "../evosign" };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(owner).join("tests/fixtures/v1");
    fs::read(folder.join(name)).unwrap()
}

/// One of the files that a witness and its hosts wrote.
pub(crate) fn read_witnessed(name: &str) -> Vec<u8> {
    read(&format!("../witness-1/{name}"))
}

/// One of the files of a signed release and its history.
pub(crate) fn read_released(name: &str) -> Vec<u8> {
    read(&format!("../release-1/{name}"))
}

pub(crate) fn trusted(name: &str) -> TrustedKeys {
    TrustedKeys::parse(&read(name), &Registry::new()).unwrap()
}

pub(crate) fn public_key(name: &str) -> VerifyingKey {
    trusted(name).keys()[0].key().clone()
}

pub(crate) fn vectors() -> Vec<Vector> {
    let files = ["vectors.json", "vectors-rsa-dsa.json", "vectors-effs-rabin-elgamal.json"];
    let list = |name| serde_json::from_slice::<Vec<Value>>(&read(name)).unwrap();
    let valid = files.into_iter().flat_map(list).filter(|vector| vector["result"] == "valid");
    let vectors = valid.map(|vector| {
        let bytes = |field: &str| vector[field].as_str().map(|digits| hex::decode(digits).unwrap());
        Vector {
            key: vector["public_key"].as_str().unwrap().parse().unwrap(),
            message: bytes("message").unwrap(),
            signature: bytes("signature").unwrap(),
            secret: bytes("secret_key"),
        }
    });
    vectors.collect()
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }
}
