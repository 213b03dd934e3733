//! The kernel cache on disk and `ALPAKA_DUMP`, seen from one process after another.

use crate::rig::{Rig, kernel};
use alpaka::driver;
use alpaka_testkit::in_child;
use std::{fs, path::PathBuf};

on_each_driver!(a_second_process_compiles_nothing);

/// A folder that a test and its children agree on.
fn folder(purpose: &str) -> PathBuf {
    let test = std::thread::current().name().unwrap().replace(':', "-");
    let root = std::env::temp_dir().join(format!("alpaka-{}-{test}", unique()));
    root.join(purpose)
}

/// The id of the topmost process that runs this test binary.
fn unique() -> u32 {
    match std::env::var_os("ALPAKA_TEST_CHILD") {
        Some(_) => std::os::unix::process::parent_id(),
        None => std::process::id(),
    }
}

fn a_second_process_compiles_nothing(rig: &Rig) {
    // The children run this function again, up to their own step.
    let is_parent = unique() == std::process::id();
    let (cache, dump) = (folder("cache"), folder("dump"));
    let compiles = |step: &str, cache: &PathBuf| {
        let log = in_child(&[("ALPAKA_LOG", "info"), ("STEP", step)], || {
            alpaka::log::init().unwrap();
            driver::set_cache_folder(Some(cache.clone()));
            driver::set_dump_folder(Some(dump.clone()));
            let source = kernel("../squares", "  data[i] = i * i;");
            assert_eq!(rig.run(&source, 1, &[0; 128]).unwrap()[9], 81);
        });
        log.matches("compiled the").count()
    };
    let files = |folder: &PathBuf| -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten();
        entries
            .map(|entry| entry.unwrap().path())
            .filter(|_| is_parent)
            .collect()
    };

    let (first, second) = (compiles("first", &cache), compiles("second", &cache));
    let dumped = files(&dump);
    for entry in files(&cache) {
        fs::write(&entry, &fs::read(&entry).unwrap()[..100]).unwrap();
    }
    let (damaged, repaired) = (compiles("damaged", &cache), compiles("repaired", &cache));
    let unwritable = compiles("unwritable", &PathBuf::from("/proc/alpaka"));
    assert_eq!(
        [first, second, damaged, repaired, unwritable],
        [1, 0, 1, 0, 1]
    );
    let [dumped] = &dumped[..] else {
        panic!("one file was to be dumped: {dumped:?}")
    };
    assert!(
        fs::read_to_string(dumped)
            .unwrap()
            .ends_with("  data[i] = i * i;\n}\n")
    );
    fs::remove_dir_all(folder("")).unwrap();
}

#[cfg(feature = "cuda")]
#[test]
fn the_variables_are_read() {
    let variables = [("ALPAKA_CACHE", " OFF "), ("ALPAKA_DUMP", " /proc/Dump ")];
    in_child(&variables, || {
        assert_eq!(driver::cache_folder(), None);
        if let Some(rig) = Rig::new(driver::Backend::Cuda, 0) {
            let parts = ["ALPAKA_DUMP is \"/proc/Dump\""];
            alpaka_testkit::assert_error(
                rig.driver.compile(&kernel("undumpable", "")),
                alpaka::ErrorKind::Setting,
                &parts,
            );
        }
    });
}

#[cfg(feature = "cuda")]
#[test]
fn many_processes_fill_one_folder_at_once() {
    if Rig::new(driver::Backend::Cuda, 0).is_none() {
        return;
    }
    let (cache, test) = (folder(""), std::thread::current());
    let rank = |rank: &str| {
        in_child(&[("RANK", rank)], || {
            driver::set_cache_folder(Some(cache.clone()));
            let rig = Rig::new(driver::Backend::Cuda, 0).unwrap();
            let doubled = rig.run(&kernel("doubles", "  data[i] = 2 * i;"), 1, &[0; 128]);
            assert_eq!(doubled.unwrap()[9], 18);
        })
    };
    std::thread::scope(|scope| {
        for name in ["0", "1", "2", "3"] {
            // `in_child` knows the test by its thread's name.
            let thread = std::thread::Builder::new().name(test.name().unwrap().to_owned());
            thread.spawn_scoped(scope, move || rank(name)).unwrap();
        }
    });
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 1);
    fs::remove_dir_all(cache).unwrap();
}
