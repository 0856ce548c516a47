//! The shape of an item of `target update` that has other bytes between its own.
//!
//! In `int g[6][6]`, `g[1:3][0:2]` is a *run* of 8 bytes, and one axis that repeats it three times, 24 bytes apart.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub count: u64,
    pub stride: u64,
}

#[derive(Clone, Debug)]
pub struct Scattering {
    pub run_bytes: u64,
    /// Innermost first. There is at least one.
    pub axes: Vec<Axis>,
}

/// The address of each combination of the axes' steps, with the first axis changing fastest.
fn starts(first: u64, axes: &[Axis]) -> impl Iterator<Item = u64> {
    (0..axes.iter().map(|it| it.count).product()).map(move |number: u64| {
        let step =
            |(address, rest), axis: &Axis| (address + rest % axis.count * axis.stride, rest / axis.count);
        axes.iter().fold((first, number), step).0
    })
}

impl Scattering {
    /// Without the bytes between the runs.
    pub fn bytes(&self) -> u64 {
        self.axes.iter().fold(self.run_bytes, |bytes, axis| bytes.saturating_mul(axis.count))
    }

    pub fn runs(&self, first: u64) -> impl Iterator<Item = Range<u64>> {
        starts(first, &self.axes).map(|start| start..start + self.run_bytes)
    }

    /// The same bytes with the fewest axes, and the longest of those first. `None` if runs overlap.
    pub fn simplified(&self) -> Option<Self> {
        let (mut run_bytes, mut axes, mut extent) = (self.run_bytes, Vec::<Axis>::new(), self.run_bytes);
        for &Axis { count, stride } in &self.axes {
            match axes.last_mut() {
                _ if stride < extent => return None,
                None if stride == run_bytes => run_bytes *= count,
                Some(inner) if stride == inner.count * inner.stride => inner.count *= count,
                _ => axes.push(Axis { count, stride }),
            }
            extent += (count - 1) * stride;
        }
        axes.sort_by_key(|it| std::cmp::Reverse(it.count));
        axes.extend(axes.is_empty().then_some(Axis { count: 1, stride: run_bytes }));
        Some(Self { run_bytes, axes })
    }

    /// Where each repetition of the first axis starts. One copy in two dimensions moves such a plane.
    pub fn planes(&self, first: u64) -> impl Iterator<Item = u64> {
        starts(first, &self.axes[1..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simplified(run_bytes: u64, axes: &[(u64, u64)]) -> Option<(u64, Vec<(u64, u64)>)> {
        let given = Scattering {
            run_bytes,
            axes: axes.iter().map(|&(count, stride)| Axis { count, stride }).collect(),
        };
        let simple = given.simplified()?;
        let bytes = |it: &Scattering| it.runs(100).flatten().collect::<std::collections::BTreeSet<_>>();
        assert_eq!(bytes(&given), bytes(&simple));
        Some((simple.run_bytes, simple.axes.iter().map(|it| (it.count, it.stride)).collect()))
    }

    #[test]
    fn axes_that_continue_each_other_become_one() {
        assert_eq!(simplified(4, &[(5, 4)]), Some((20, vec![(1, 20)])));
        assert_eq!(simplified(4, &[(3, 16), (5, 48)]), Some((4, vec![(15, 16)])));
        assert_eq!(simplified(4, &[(2, 16), (5, 48)]), Some((4, vec![(5, 48), (2, 16)])));
        assert_eq!(simplified(4, &[(4, 16), (5, 48)]), None);
    }
}
