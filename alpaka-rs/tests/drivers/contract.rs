//! What the `Driver` trait promises.

use crate::rig::{Rig, kernel};
use alpaka::ErrorKind;
use alpaka::driver::{Grid, MemoryKind, Rows};
use alpaka_ir::dialect::{Param, ParamKind};
use std::{alloc::Layout, time::Duration};

on_each_driver!(
    allocations_are_aligned,
    too_large_an_allocation_is_an_error,
    any_pattern_fills_at_any_address,
    rows_are_copied_and_gaps_kept,
    events_and_host_tasks_order_two_streams,
    scalars_of_each_size_arrive,
    a_compile_error_has_the_log,
);

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Unified];

fn allocations_are_aligned(rig: &Rig) {
    for kind in KINDS {
        for align in [1, 256, 4096, 1 << 16] {
            assert_eq!(rig.allocate(kind, 3, align).addr() % align, 0, "{kind:?}");
        }
    }
}

fn too_large_an_allocation_is_an_error(rig: &Rig) {
    let layout = Layout::from_size_align(1 << 50, 16).unwrap();
    let error = rig.driver.allocate(MemoryKind::Device, layout).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().contains("1125899906842624"), "{error}");
}

fn any_pattern_fills_at_any_address(rig: &Rig) {
    let distinct = [1, 2, 3, 4, 8, 12, 16, 40].map(|len| (1..=len).collect::<Vec<u8>>());
    for kind in KINDS {
        let memory = rig.allocate(kind, 512, 16);
        for pattern in distinct.iter().chain(&[vec![5; 24], [1, 2].repeat(3)]) {
            for (offset, count) in [(0, 0), (0, 1), (0, 8), (1, 7), (2, 5), (4, 11)] {
                // SAFETY: both fills are within the allocation.
                unsafe {
                    rig.driver.fill(rig.stream, memory, &[0], 512).unwrap();
                    rig.driver
                        .fill(rig.stream, memory.wrapping_add(offset), pattern, count)
                        .unwrap();
                }
                let mut expected = [vec![0; offset], pattern.repeat(count)].concat();
                expected.resize(512, 0);
                assert_eq!(rig.download::<u8>(memory, 512), expected, "{kind:?}");
            }
        }
    }
}

fn rows_are_copied_and_gaps_kept(rig: &Rig) {
    let host: Vec<u8> = (1..=12).collect();
    let (first, second, mut back) = (rig.upload(&[0u8; 15]), rig.upload(&[0u8; 9]), [0u8; 8]);
    let copies = [
        (first, 5, host.as_ptr(), 4),
        (second, 3, first, 5),
        (back.as_mut_ptr(), 3, second, 3),
    ];
    for (to, to_pitch, from, from_pitch) in copies {
        let rows = Rows {
            width: 2,
            rows: 3,
            to_pitch,
            from_pitch,
        };
        // SAFETY: the rows are within both ranges, which last until the wait.
        unsafe { rig.driver.copy_rows(rig.stream, to, from, rows) }.unwrap();
    }
    rig.wait().unwrap();
    assert_eq!(back, [1, 2, 0, 5, 6, 0, 9, 10]);
    assert_eq!(
        rig.download::<u8>(first, 15),
        [1, 2, 0, 0, 0, 5, 6, 0, 0, 0, 9, 10, 0, 0, 0]
    );
}

fn events_and_host_tasks_order_two_streams(rig: &Rig) {
    let (driver, pause) = (rig.driver, Duration::from_millis(20));
    let (pinned, on_device) = (rig.allocate(MemoryKind::Pinned, 1, 1), rig.upload(&[0u8]));
    let address = pinned as usize;
    let other = driver.create_stream().unwrap();
    let [start, end] = [(); 2].map(|()| driver.create_event(true).unwrap());
    // SAFETY: the handles are live until the end, and the events order the uses of `pinned`.
    unsafe {
        assert!(driver.event_is_done(end).unwrap());
        driver.record_event(start, other).unwrap();
        let task = move || {
            std::thread::sleep(pause);
            *(address as *mut u8) = 7;
        };
        driver.host_task(other, Box::new(task)).unwrap();
        driver.record_event(end, other).unwrap();
        driver.destroy_stream(other);
        driver.stream_wait_event(rig.stream, end).unwrap();
        driver.copy(rig.stream, on_device, pinned, 1).unwrap();
        assert_eq!(rig.download::<u8>(on_device, 1), [7]);
        driver.wait_event(end).unwrap();
        assert!(driver.event_is_done(end).unwrap());
        assert!(driver.elapsed(start, end).unwrap() > pause / 2);
        assert_eq!(driver.elapsed(end, start).unwrap(), Duration::ZERO);
        [start, end]
            .into_iter()
            .for_each(|event| driver.destroy_event(event));
    }
}

fn scalars_of_each_size_arrive(rig: &Rig) {
    let body = "if (i == 0) { data[0] = a; data[1] = b; data[2] = c; data[3] = d; data[4] = none == nullptr; }";
    let mut source = kernel("a name \"with\"\n */ anything \\ é", body);
    let scalars = [
        ("u8", "unused", 1),
        ("i8", "a", 1),
        ("u16", "b", 2),
        ("f32", "c", 4),
        ("u64", "d", 8),
    ];
    let param = |(ty, name, size): (&str, &str, u8)| Param {
        ty: ty.into(),
        name: name.into(),
        kind: ParamKind::Scalar(size),
    };
    source.params.extend(scalars.map(param));
    source.params.push(Param {
        kind: ParamKind::Pointer,
        ..param(("const u8*", "none", 0))
    });
    let (function, data) = (rig.driver.compile(&source).unwrap(), rig.upload(&[0u64; 5]));
    assert!(std::ptr::eq(function, rig.driver.compile(&source).unwrap()));
    let args = [
        data as u64,
        9,
        0xff,
        0xabcd,
        3f32.to_bits().into(),
        1 << 40,
        0,
    ];
    let grid = Grid {
        blocks: 1,
        threads: 1,
        shared_bytes: 0,
    };
    // SAFETY: the kernel writes five words.
    unsafe { rig.driver.launch(rig.stream, function, grid, &args) }.unwrap();
    assert_eq!(
        rig.download::<u64>(data, 5),
        [u64::MAX, 0xabcd, 3, 1 << 40, 1]
    );
}

fn a_compile_error_has_the_log(rig: &Rig) {
    // Kept out of the dump, where every kernel has to compile.
    alpaka_testkit::in_child(&[("ALPAKA_DUMP", "off")], || compile_bad_source(rig));
}

fn compile_bad_source(rig: &Rig) {
    let error = rig
        .driver
        .compile(&kernel("must not compile", "no_such_name;"))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let text = error.to_string();
    assert!(
        text.contains("`must not compile`") && text.contains("no_such_name"),
        "{text}"
    );
}
