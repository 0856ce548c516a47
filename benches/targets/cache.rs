//! Keeps the estimates for other compilers' code under `target/`, since they are slow to make and seldom change.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::{Outcome, root};
use crate::workloads::Workload;

/// What every estimate depends on.
const INSTRUMENTS: [&str; 4] =
    ["benches/targets/rivals.rs", "cost/src", "simulator/src", "tests/stand-in-driver/src"];

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash(entry, hasher))
}

/// What `make` gave for this workload and compiler, if nothing that it depends on has changed. A failure is not kept.
pub fn cached<T: Serialize + DeserializeOwned>(
    Workload { name, size, .. }: &Workload,
    compiler: &str,
    version: &str,
    sources: &[&str],
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome<T> {
    let mut hasher = DefaultHasher::new();
    (size, version).hash(&mut hasher);
    for input in INSTRUMENTS.iter().chain(sources) {
        hash(&root().join(input), &mut hasher).map_err(|error| format!("cannot read {input}: {error}"))?;
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("estimates");
    let (path, key) = (folder.join(format!("{name}.{size}.{compiler}.json")), hasher.finish());
    let kept = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<(u64, T)>(&bytes).ok());
    if let Some((_, value)) = kept.filter(|(its_key, _)| *its_key == key) {
        return Ok(value);
    }
    let value = make()?;
    let text = serde_json::to_string(&(key, &value)).map_err(|error| error.to_string())?;
    fs::create_dir_all(folder).and_then(|()| fs::write(path, text)).map_err(|error| error.to_string())?;
    Ok(value)
}
