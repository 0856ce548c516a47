//! The lanes of a warp that access one object.

use ferry_simulator::{LANES, lanes_of};

use crate::ranges::{Span, covers, length, span};

pub struct Group<'a> {
    pub lanes: u32,
    pub addresses: &'a [u64; LANES],
    pub bytes: u64,
    /// All their bytes, if there is no hole between them. Most warps are so, and are then judged at once.
    dense: Option<Span>,
}

impl<'a> Group<'a> {
    /// Those of `lanes` that access as many bytes as the first, inside `object`. The first is among them.
    #[inline]
    pub fn gather(lanes: u32, [addresses, sizes]: [&'a [u64; LANES]; 2], object: &Span) -> Self {
        let first = lanes.trailing_zeros() as usize;
        let (start, bytes) = (addresses[first], sizes[first]);
        let run = first..first + (lanes >> first).trailing_ones() as usize;
        let step = addresses[(first + 1).min(run.end - 1)].wrapping_sub(start);
        if run.len() == lanes.count_ones() as usize && (step == 0 || step == bytes) {
            let (mut expected, mut misses) = (start, 0);
            for (address, size) in addresses[run.clone()].iter().zip(&sizes[run]) {
                misses |= (address ^ expected) | (size ^ bytes);
                expected = expected.wrapping_add(step);
            }
            let all = start..expected.wrapping_sub(step).wrapping_add(bytes);
            if misses == 0 && covers(object, &all) {
                return Self { lanes, addresses, bytes, dense: Some(all) };
            }
        }
        let last_offset = length(object) - bytes;
        let is_inside =
            |lane: usize| addresses[lane].wrapping_sub(object.start) <= last_offset && sizes[lane] == bytes;
        let inside = lanes_of(lanes).fold(0, |mask, lane| mask | u32::from(is_inside(lane)) << lane);
        Self { lanes: inside, addresses, bytes, dense: None }
    }

    pub fn without(&self, lanes: u32) -> Self {
        Self { lanes: self.lanes & !lanes, dense: self.dense.clone().filter(|_| lanes == 0), ..*self }
    }

    pub fn span(&self, lane: usize) -> Span {
        span(self.addresses[lane], self.bytes)
    }

    /// Visits all the bytes, in as few parts as it can.
    #[inline]
    pub fn each_span(&self, mut visit: impl FnMut(&Span)) {
        match &self.dense {
            Some(all) => visit(all),
            None => lanes_of(self.lanes).for_each(|lane| visit(&self.span(lane))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gather(lanes: u32, address: impl Fn(u64) -> u64) -> (u32, Vec<Span>) {
        let addresses = std::array::from_fn(|lane| address(lane as u64));
        let (group, mut spans) = (Group::gather(lanes, [&addresses, &[4; LANES]], &(100..228)), Vec::new());
        group.each_span(|span| spans.push(span.clone()));
        (group.lanes, spans)
    }

    #[test]
    fn neighbours_and_equals_are_one_span() {
        let one = |lanes, span: Span| (lanes, vec![span]);
        assert_eq!(gather(!0, |lane| 100 + 4 * lane), one(!0, 100..228));
        assert_eq!(gather(0b1100, |lane| 100 + 4 * lane), one(0b1100, 108..116));
        assert_eq!(gather(!0, |_| 120), one(!0, 120..124));
    }

    #[test]
    fn lanes_outside_the_object_are_left_out() {
        assert_eq!(gather(!0, |lane| 220 + 4 * lane), (0b11, vec![220..224, 224..228]));
        assert_eq!(gather(0b1101, |lane| 100 + 60 * lane), (0b101, vec![100..104, 220..224]));
    }
}
