//! The places from which one function was seen to call another, which saves unwinding.

use std::cell::Cell;

const SETS: usize = 16;
/// With one hash to a set, two busy places would often evict each other at every launch.
const IN_A_SET: usize = 8;

/// Each set has its newest hash first.
pub struct KnownNestings([Cell<[u32; IN_A_SET]>; SETS]);

impl KnownNestings {
    pub const fn new() -> Self {
        Self([const { Cell::new([0; _]) }; _])
    }

    fn place(&self, hash: u64) -> (&Cell<[u32; IN_A_SET]>, u32) {
        (&self.0[(hash >> 48) as usize % SETS], (hash >> 16) as u32)
    }

    pub fn contains(&self, hash: u64) -> bool {
        let (set, tag) = self.place(hash);
        set.get().contains(&tag)
    }

    pub fn insert(&self, hash: u64) {
        let (set, tag) = self.place(hash);
        let mut tags = set.get();
        tags.rotate_right(1);
        tags[0] = tag;
        set.set(tags);
    }
}

#[cfg(test)]
mod tests {
    use super::{IN_A_SET, KnownNestings};

    #[test]
    fn places_that_share_a_set_stay_known_until_it_is_full() {
        let (known, hash) = (KnownNestings::new(), |place: usize| (place as u64 + 1) << 16);
        (0..IN_A_SET).for_each(|place| known.insert(hash(place)));
        assert!((0..IN_A_SET).all(|place| known.contains(hash(place))));
        assert!(!known.contains(hash(IN_A_SET)));
        known.insert(hash(IN_A_SET));
        assert!(!known.contains(hash(0)) && known.contains(hash(1)));
    }
}
