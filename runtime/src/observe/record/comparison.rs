//! Says of each byte of a mapping how its two copies stand, and sums that up.

use std::ops::Range;

use ferry_abi::record::Freshness;

const PARTS: usize = 32;
/// The lowest bit of each unit in a word, for units of 1, 2, 4 and 8 bytes.
const UNITS: [u64; 4] = [0x0101_0101_0101_0101, 0x0001_0001_0001_0001, 0x0000_0001_0000_0001, 1];

/// The bits of a [`Freshness`] for each byte.
#[derive(Default)]
pub struct Comparison(Vec<u8>);

/// Some bytes by their offsets, and what the checker says of them.
pub type Meaning = (Range<usize>, Freshness);

impl Comparison {
    /// Without the host's bytes, nothing is stale.
    pub fn new(host: &[u8], device: &[u8], meanings: &[Meaning]) -> Self {
        let mut comparison = Self(vec![0; device.len()]);
        for (run, meaning) in meanings {
            if *meaning == Freshness::UNWRITTEN {
                comparison.set(run, *meaning);
            } else if let (Some(host), Some(device)) = (host.get(run.clone()), device.get(run.clone()))
                && host != device
            {
                for (bits, (host, device)) in
                    comparison.0[run.clone()].iter_mut().zip(host.iter().zip(device))
                {
                    *bits = if host == device { 0 } else { meaning.bits() };
                }
            }
        }
        comparison
    }

    pub fn set(&mut self, run: &Range<usize>, freshness: Freshness) {
        let end = run.end.min(self.0.len());
        self.0[run.start.min(end)..end].fill(freshness.bits());
    }

    pub fn has(&self, offset: usize, freshness: Freshness) -> bool {
        self.0.get(offset).is_some_and(|bits| bits & freshness.bits() != 0)
    }

    pub fn first(&self, freshness: Freshness) -> Option<usize> {
        let word = self.words().position(|word| word & (UNITS[0] * u64::from(freshness.bits())) != 0)?;
        (word * 8..).find(|offset| self.has(*offset, freshness))
    }

    fn words(&self) -> impl Iterator<Item = u64> {
        let (whole, rest) = self.0.as_chunks();
        let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        whole.iter().copied().chain([last]).map(u64::from_le_bytes)
    }

    /// See [`ferry_abi::record::MappingState::tallies`]. The host wrote last to a unit that looks stale on both sides, or
    /// else the device's write would have covered it all.
    pub fn tallies(&self) -> [[u32; 3]; 4] {
        let mut tallies = [[0; 3]; 4];
        for mut word in self.words().filter(|word| *word != 0) {
            for (size, (tally, units)) in tallies.iter_mut().zip(UNITS).enumerate() {
                let [host, device, unwritten] = [0, 1, 2].map(|bit| (word >> bit) & units);
                for (count, units) in tally.iter_mut().zip([host & !device, device, unwritten]) {
                    *count += units.count_ones();
                }
                word |= word.checked_shr(8 << size).unwrap_or(0);
            }
        }
        tallies
    }

    /// A part is whole words, so that no element lies in two.
    pub fn parts(&self) -> String {
        let unit = if self.0.len() > 4 * PARTS { 8 } else { 4 };
        let parts = self.0.chunks(self.0.len().div_ceil(PARTS).next_multiple_of(unit).max(unit));
        parts.map(|part| digit(part.iter().fold(0, |all, bits| all | bits))).collect()
    }

    /// The bytes that are not compared count as agreeing.
    pub fn digits(&self, bytes: Range<usize>) -> String {
        bytes.map(|offset| digit(self.0.get(offset).copied().unwrap_or(0))).collect()
    }
}

fn digit(bits: u8) -> char {
    char::from_digit(bits.into(), 16).expect("there are four flags")
}
