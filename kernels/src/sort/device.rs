//! The sort on a device: one launch counts every digit, and then one launch per digit moves each pair once.
//!
//! A block ranks its tile, learns from the tiles before it where each digit's run goes, and writes the runs from
//! shared memory. As in a scan, it counts an earlier tile itself rather than wait long for it.

use alpaka::{Acc, Element, Number, Queue, Result, Scalar, View, ViewMut, device, kernel, raw};

use super::{Columns, ordered};
use crate::chain::blocks::{BLOCK, for_each_block, for_each_tile};
use crate::chain::device::PATIENCE;

/// The values of a digit, which is a byte. Each has a thread.
const RADIX: usize = BLOCK;
/// The 16-byte loads that a thread has in flight while it counts.
const COUNTING_ROWS: usize = 4;
/// Enough blocks to fill any device while they count.
const COUNTING_BLOCKS: usize = 1024;
/// A word of the table is a count above a tag of this many bits: `2 * pass + 1` if it counts one tile, and
/// `2 * pass + 2` if it is where the digit's next key goes after that tile.
const TAG_BITS: u32 = 8;

pub(super) fn sort<'a, K: Scalar, V: Element>(
    queue: &Queue,
    data: Columns<'a, K, V>,
    spare: Columns<'a, K, V>,
) -> Result<()> {
    // The larger a tile, the fewer a block looks back over. These fit into 48 KiB of shared memory.
    if size_of::<K>() <= 4 {
        sort_in_tiles::<K, V, 22>(queue, data, spare)
    } else {
        sort_in_tiles::<K, V, 14>(queue, data, spare)
    }
}

/// Sorts with `ROWS` keys on each thread.
fn sort_in_tiles<'a, K: Scalar, V: Element, const ROWS: usize>(
    queue: &Queue,
    mut data: Columns<'a, K, V>,
    mut spare: Columns<'a, K, V>,
) -> Result<()> {
    let (passes, tiles) = (size_of::<K>(), data.keys.len().div_ceil(ROWS * BLOCK));
    let mut words = queue.scratch::<u64>((passes + tiles) * RADIX)?;
    queue.fill(&mut words, 0)?;
    let (mut starts, mut table) = words.span_mut().split_at(passes * RADIX)?;
    queue.launch(count_digits::<K>(&data.keys, &mut starts))?;
    for pass in 0..passes {
        queue.launch(move_by_digit::<K, V, ROWS>(
            &data.keys,
            &data.values,
            &mut spare.keys,
            &mut spare.values,
            &starts,
            &mut table,
            pass,
        ))?;
        std::mem::swap(&mut data, &mut spare);
    }
    if passes % 2 == 1 {
        queue.copy(&data.keys, &mut spare.keys)?;
        if size_of::<V>() > 0 {
            queue.copy(&data.values, &mut spare.values)?;
        }
    }
    Ok(())
}

/// The key whose digits are all the last.
#[device(unsafe faces)]
fn last_key<K: Scalar>() -> K {
    let all = !K::Bits::ZERO;
    K::from_bits(if K::IS_FLOAT | K::IS_SIGNED {
        all >> 1
    } else {
        all
    })
}

#[device(unsafe faces)]
fn digit_of<K: Scalar>(key: K, pass: usize) -> usize {
    (ordered(key) >> (8 * pass)).to::<u8>() as usize
}

/// Adds to `starts`, which has [`RADIX`] words per pass, the number of keys with a lower digit.
#[kernel(unsafe)]
fn count_digits<K: Scalar>(acc: &Acc, keys: View<K>, starts: ViewMut<u64>) {
    if on_host!() {
        let _ = (acc, keys, starts);
        unreachable!("`Cpu` sorts in one launch");
    } else {
        let (len, passes, width) = (keys.len(), size_of::<K>(), 16 / size_of::<K>());
        let tile = COUNTING_ROWS * BLOCK * width;
        // A block's share must fit its 32-bit counters.
        let blocks = len.div_ceil(tile).min(COUNTING_BLOCKS.max(len >> 30));
        // SAFETY: barriers part the phases of the counters, and each thread has one digit's.
        unsafe {
            let (counters, thread) = (raw::shared::<u32>(passes * RADIX), raw::thread());
            for_each_block(acc, blocks, BLOCK, |block| {
                raw::unrolled(passes, (), |_, pass| {
                    *counters.add(pass * RADIX + thread) = 0
                });
                raw::barrier();
                for start in (block * tile..len).step_by(blocks.max(1) * tile) {
                    raw::sweep(
                        start + thread * width,
                        COUNTING_ROWS,
                        BLOCK * width,
                        width,
                        len,
                        |_, index| {
                            let key = *raw::element(keys.as_ptr(), index, len);
                            raw::unrolled(passes, (), |_, pass| {
                                raw::atomic_add(
                                    counters.add(pass * RADIX + digit_of(key, pass)),
                                    1,
                                );
                            });
                        },
                    );
                }
                for pass in 0..passes {
                    raw::barrier();
                    let (counts, mut lower) = (counters.add(pass * RADIX), 0u32);
                    if raw::prefers_contiguous() {
                        for digit in 0..thread {
                            lower += *counts.add(digit);
                        }
                    } else {
                        lower = sum_before(*counts.add(thread));
                    }
                    raw::atomic_add(starts.as_mut_ptr().add(pass * RADIX + thread), lower as u64);
                }
            });
        }
    }
}

/// Moves the pairs into the order of digit `pass`. `table` has [`RADIX`] words per tile, with no tag of this pass.
#[kernel(unsafe)]
fn move_by_digit<K: Scalar, V: Element, const ROWS: usize>(
    acc: &Acc,
    keys: View<K>,
    values: View<V>,
    sorted_keys: ViewMut<K>,
    sorted_values: ViewMut<V>,
    starts: View<u64>,
    table: ViewMut<u64>,
    pass: usize,
) {
    if on_host!() {
        let _ = (
            acc,
            keys,
            values,
            sorted_keys,
            sorted_values,
            starts,
            table,
            pass,
        );
        unreachable!("`Cpu` sorts in one launch");
    } else {
        // SAFETY: the host has sized the views.
        unsafe {
            let pass = Pass::<K, V, ROWS> {
                keys,
                values: values.as_ptr(),
                sorted_keys: sorted_keys.as_mut_ptr(),
                sorted_values: sorted_values.as_mut_ptr(),
                starts: starts.as_ptr().add(pass * RADIX),
                table: table.as_mut_ptr(),
                pass,
            };
            for_each_tile(acc, keys.len().div_ceil(ROWS * BLOCK), |tile| {
                if raw::prefers_contiguous() {
                    pass.move_alone(tile);
                } else {
                    pass.move_together(tile);
                }
            });
        }
    }
}

/// Counts this lane's `digit` in its warp's `counters`, and returns how many of it came before. All lanes call this.
#[device(unsafe faces)]
unsafe fn rank_in_warp(counters: *mut u32, digit: u32) -> u32 {
    // SAFETY: all lanes reach each warp operation, and the barriers part a counter's reads from its one write.
    unsafe {
        let (lane, lanes) = (raw::lane(), u64::MAX >> (64 - raw::warp_size()));
        let peers = raw::unrolled(8, lanes, |peers, bit| {
            let is_set = digit & (1 << bit) != 0;
            peers & (raw::ballot(is_set) ^ if is_set { 0 } else { lanes })
        });
        let (lower_lanes, counter) = ((1u64 << lane) - 1, counters.add(digit as usize));
        let rank = *counter + (peers & lower_lanes).count_ones();
        raw::warp_barrier();
        // The last of the peers knows how many they are.
        if peers & (lanes << lane << 1) == 0 {
            *counter = rank + 1;
        }
        raw::warp_barrier();
        rank
    }
}

/// The sum of `value` over the threads before this one. All threads call this.
#[device(unsafe faces)]
unsafe fn sum_before(value: u32) -> u32 {
    // SAFETY: all lanes reach each shuffle, and the barrier lies between the writes and the reads.
    unsafe {
        let (lane, width) = (raw::lane(), raw::warp_size());
        let (warp, totals) = (raw::thread() / width, raw::shared::<u32>(BLOCK / width));
        let inclusive = raw::unrolled(6, value, |sum, level| {
            let distance = 1usize << level;
            if distance >= width {
                return sum;
            }
            let lower = raw::shuffle_up(sum, distance);
            if lane >= distance { sum + lower } else { sum }
        });
        if lane + 1 == width {
            *totals.add(warp) = inclusive;
        }
        raw::barrier();
        let mut before = inclusive - value;
        for other in 0..warp {
            before += *totals.add(other);
        }
        before
    }
}

/// The memory of one pass, whose tiles have `ROWS` keys for each thread of a block.
struct Pass<'a, K, V, const ROWS: usize> {
    keys: View<'a, K>,
    values: *const V,
    sorted_keys: *mut K,
    sorted_values: *mut V,
    /// Where the first key with each digit goes.
    starts: *const u64,
    table: *mut u64,
    pass: usize,
}

#[device(unsafe faces)]
impl<K: Scalar, V: Element, const ROWS: usize> Pass<'_, K, V, ROWS> {
    const TILE: usize = ROWS * BLOCK;

    /// Moves a tile with a whole block. All threads call this.
    unsafe fn move_together(&self, tile: usize) {
        let (keys, len, pass) = (self.keys, self.keys.len(), self.pass);
        // SAFETY: barriers part the phases of shared memory. The places are a permutation, since they come
        // from counts of these same keys. Padding has the last digit, so it sorts behind a tile's keys.
        unsafe {
            let (thread, lane, width) = (raw::thread(), raw::lane(), raw::warp_size());
            let (warps, has_values) = (BLOCK / width, size_of::<V>() > 0);
            let (counters, shifts) = (
                raw::shared::<u32>(warps * RADIX),
                raw::shared::<usize>(RADIX),
            );
            let (staged, origins) = (
                raw::shared::<K>(Self::TILE),
                raw::shared::<u16>(if has_values { Self::TILE } else { 1 }),
            );
            let own_counters = counters.add(thread / width * RADIX);
            let start = tile * Self::TILE;
            let filled = (len - start).min(Self::TILE);
            let origin = |row: usize| (thread - lane) * ROWS + row * width + lane;
            let own = keys.as_ptr().add(start);
            let held: [K; ROWS] = if filled == Self::TILE {
                std::array::from_fn(|row| *own.add(origin(row)))
            } else {
                std::array::from_fn(|row| {
                    if origin(row) < filled {
                        *own.add(origin(row))
                    } else {
                        last_key()
                    }
                })
            };
            let digit = |row: usize| digit_of(held[row], pass);
            for warp in 0..warps {
                *counters.add(warp * RADIX + thread) = 0;
            }
            raw::barrier();
            let ranks: [u32; ROWS] =
                std::array::from_fn(|row| rank_in_warp(own_counters, digit(row) as u32));
            raw::barrier();

            let mut with_padding = 0u32;
            for warp in 0..warps {
                with_padding += *counters.add(warp * RADIX + thread);
            }
            let count = with_padding as usize
                - if thread + 1 == RADIX {
                    Self::TILE - filled
                } else {
                    0
                };
            self.publish(tile, thread, count, 1);
            let first = sum_before(with_padding);
            let mut next = first;
            for warp in 0..warps {
                next += std::mem::replace(&mut *counters.add(warp * RADIX + thread), next);
            }
            raw::barrier();
            raw::unrolled(ROWS, (), |_, row| {
                let at = (*own_counters.add(digit(row)) + ranks[row]) as usize;
                *staged.add(at) = held[row];
                if has_values {
                    *origins.add(at) = origin(row) as u16;
                }
            });

            let place = self.next_place(tile, thread);
            self.publish(tile, thread, place + count, 2);
            *shifts.add(thread) = place.wrapping_sub(first as usize);
            raw::barrier();
            raw::sweep(thread, ROWS, BLOCK, 1, filled, |_, at| {
                let key = *staged.add(at);
                let place = at.wrapping_add(*shifts.add(digit_of(key, pass)));
                *self.sorted_keys.add(place) = key;
                if has_values {
                    *self.sorted_values.add(place) =
                        *self.values.add(start + *origins.add(at) as usize);
                }
            });
        }
    }

    /// Moves a tile on one thread.
    unsafe fn move_alone(&self, tile: usize) {
        let (keys, start) = (self.keys.as_ptr(), tile * Self::TILE);
        let end = self.keys.len().min(start + Self::TILE);
        // SAFETY: the places are a permutation, since they come from counts of these same keys.
        unsafe {
            // Each digit's count, and then where its next key goes.
            let places = raw::shared::<usize>(RADIX);
            for digit in 0..RADIX {
                *places.add(digit) = 0;
            }
            for index in start..end {
                *places.add(digit_of(*keys.add(index), self.pass)) += 1;
            }
            for digit in 0..RADIX {
                self.publish(tile, digit, *places.add(digit), 1);
            }
            for digit in 0..RADIX {
                let place = self.next_place(tile, digit);
                self.publish(tile, digit, place + *places.add(digit), 2);
                *places.add(digit) = place;
            }
            for index in start..end {
                let key = *keys.add(index);
                let place = places.add(digit_of(key, self.pass));
                *self.sorted_keys.add(*place) = key;
                if size_of::<V>() > 0 {
                    *self.sorted_values.add(*place) = *self.values.add(index);
                }
                *place += 1;
            }
        }
    }

    unsafe fn publish(&self, tile: usize, digit: usize, count: usize, stage: usize) {
        let word = (count << TAG_BITS) | (2 * self.pass + stage);
        // SAFETY: the tile exists.
        unsafe { raw::atomic_store(self.table.add(tile * RADIX + digit), word as u64) };
    }

    /// Where the first key of `tile` with `digit` goes.
    unsafe fn next_place(&self, tile: usize, digit: usize) -> usize {
        // SAFETY: the tiles before `tile` exist, and are whole.
        unsafe {
            let (stale, mut place) = (2 * self.pass, 0usize);
            for earlier in (0..tile).rev() {
                let (mut word, mut tag, mut polls) = (0usize, 0usize, 0usize);
                while (tag <= stale) & (polls < PATIENCE) {
                    word = raw::atomic_load(self.table.add(earlier * RADIX + digit)) as usize;
                    (tag, polls) = (word & ((1 << TAG_BITS) - 1), polls + 1);
                }
                if tag == stale + 2 {
                    return place + (word >> TAG_BITS);
                }
                if tag == stale + 1 {
                    place += word >> TAG_BITS;
                } else {
                    for index in earlier * Self::TILE..(earlier + 1) * Self::TILE {
                        place +=
                            (digit_of(*self.keys.as_ptr().add(index), self.pass) == digit) as usize;
                    }
                }
            }
            place + *self.starts.add(digit) as usize
        }
    }
}
