//! The stand-in notices the mistakes that it is there to catch.

use crate::rig::{Rig, kernel};
use alpaka::driver::{Backend, MemoryKind};

/// Runs `test` unless a real GPU, on which these mistakes are undefined, has taken the place.
fn on_stand_in(test: impl FnOnce(Rig)) {
    match Rig::new(Backend::Cuda, 0) {
        Some(rig) if rig.driver.info().name.contains("stand-in") => test(rig),
        // Not `skip`, which a run that allows none would count as a failure.
        _ => {
            _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"SKIPPED: the Cuda device is not a stand-in\n",
            )
        }
    }
}

#[test]
fn undefined_kernels_fail() {
    let body = "switch (data[0]) {
        case 1: if (i < 64) ak::barrier(); break;
        case 2: if (i < 64) ak::barrier();
                else ak::barrier();
                break;
        case 3: if (i % 2) data[i] = ak::shuffle(i, 0); break;
        case 4: *(ak::Chunk<u64>*)(data + 1) = ak::Chunk<u64>{}; break;
        case 5: data[1] = i32(i) + 0x7fffffff; break;
        case 6: data[1] = 1u << i; break;
        case 7: data[1] = i8(f32(i) * 2); break;
    }";
    on_stand_in(|rig| {
        for mistake in 0..=7 {
            let result = rig.run(&kernel("mistakes", body), 1, &[mistake; 128]);
            assert_eq!(result.is_ok(), mistake == 0, "mistake {mistake}");
        }
    });
}

#[test]
fn work_is_deferred_and_device_memory_is_closed() {
    on_stand_in(|rig| {
        let pinned = rig.allocate(MemoryKind::Pinned, 1, 1);
        // SAFETY: the stand-in runs the fill on this thread, during the wait.
        unsafe {
            rig.driver.fill(rig.stream, pinned, &[1], 1).unwrap();
            assert_ne!(*pinned, 1);
            rig.wait().unwrap();
            assert_eq!(*pinned, 1);
        }
        // The kernel reports an unreadable address, where a plain read would crash.
        let (_reader, writer) = std::io::pipe().unwrap();
        let pipe = std::os::fd::AsRawFd::as_raw_fd(&writer);
        // SAFETY: `write` checks the address.
        let written =
            [pinned, rig.upload(&[0u8])].map(|from| unsafe { libc::write(pipe, from.cast(), 1) });
        assert_eq!(written, [1, -1]);
    });
}
