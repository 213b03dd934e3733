//! Compiled code on disk.
//!
//! An entry holds its whole key and a checksum, and appears by an atomic rename. So any number of
//! processes may fill one folder at once, and nothing that goes wrong costs more than a recompile.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

/// `alpaka-rs` in the user's cache folder.
pub fn user_folder() -> Option<PathBuf> {
    let absolute = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(cache.join("alpaka-rs"))
}

/// Tells one build of a library from another, for use in a key.
pub fn identity(file: &Path) -> String {
    let stamp = fs::metadata(file)
        .map(|about| (about.len(), about.mtime()))
        .ok();
    format!("{} {stamp:?}", file.display())
}

/// A folder of entries that only this user can write to.
#[derive(Debug)]
pub struct Cache(PathBuf);

impl Cache {
    /// Opens or creates `folder`. One that others could plant code in is not used.
    pub fn open(folder: &Path) -> Option<Self> {
        let check = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)?;
            let about = fs::metadata(folder)?;
            // SAFETY: `geteuid` has no preconditions.
            if about.uid() != unsafe { libc::geteuid() } || about.mode() & 0o022 != 0 {
                return Err(io::Error::other("other users can write to it"));
            }
            Ok(Self(folder.to_owned()))
        };
        let warn = |why: &io::Error| tracing::warn!("not caching in {}: {why}", folder.display());
        check().inspect_err(warn).ok()
    }

    /// What was stored under `key`, if it is still intact.
    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (checksum, rest) = entry.split_first_chunk()?;
        let value = rest.strip_prefix(header(key).as_bytes())?;
        (u64::from_le_bytes(*checksum) == hash(rest)).then(|| value.to_vec())
    }

    /// Stores `value` under `key`, if the folder allows.
    pub fn write(&self, key: &str, value: &[u8]) {
        let rest = [header(key).as_bytes(), value].concat();
        let entry = [&hash(&rest).to_le_bytes()[..], &rest].concat();
        if let Err(why) = write_whole(&self.path(key), &entry) {
            tracing::warn!("cannot write to the cache {}: {why}", self.0.display());
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.0.join(format!("{:016x}", hash(key.as_bytes())))
    }
}

/// Writes a file so that no reader ever sees a part of it.
pub fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Random, because ranks on different nodes may share both the folder and a process id.
    let unique = RandomState::new().hash_one(std::process::id());
    let partial = path.with_extension(format!("{unique:016x}.partial"));
    let written = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path));
    if written.is_err() {
        _ = fs::remove_file(partial);
    }
    written
}

fn header(key: &str) -> String {
    format!("{}\n{key}", key.len())
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    fn fresh() -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(&root.path().join("a/b")).unwrap();
        (root, cache)
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (_root, cache) = fresh();
        cache.write("key", b"value");
        assert_eq!(cache.read("key").unwrap(), b"value");
        let good = fs::read(cache.path("key")).unwrap();
        for at in 0..good.len() {
            let mut flipped = good.clone();
            flipped[at] ^= 1;
            for bad in [&flipped[..], &good[..at]] {
                fs::write(cache.path("key"), bad).unwrap();
                assert_eq!(cache.read("key"), None, "damage at byte {at}");
            }
        }
    }

    #[test]
    fn another_keys_entry_is_a_miss() {
        let (_root, cache) = fresh();
        cache.write("key", b"s and value");
        fs::rename(cache.path("key"), cache.path("keys")).unwrap();
        assert_eq!(cache.read("keys"), None);
    }

    #[test]
    fn the_folder_is_private() {
        let (_root, cache) = fresh();
        assert_eq!(fs::metadata(&cache.0).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.0, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::open(&cache.0).is_none());
    }

    #[test]
    fn readers_never_miss_while_others_write() {
        let (_root, cache) = fresh();
        let value = vec![7; 10_000];
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..20 {
                        cache.write("key", &value);
                        assert_eq!(cache.read("key").as_ref(), Some(&value));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.0).unwrap().count(), 1);
    }
}
