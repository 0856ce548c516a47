//! Random constructs, applied both to the real rules and to a model that keeps a record for each byte.

use std::path::Path;

use super::*;
use crate::backend::simulator::Simulator;

const BYTES: usize = 96;
const POINTER: usize = POINTER_BYTES as usize;

impl Keeper for Table {
    fn table(&self) -> &Table {
        self
    }

    fn table_mut(&mut self) -> &mut Table {
        self
    }

    fn let_go_during(&mut self, _: Option<Direction>, copy: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        copy()
    }
}

/// An item, as indices into the host's memory.
#[derive(Clone, Debug)]
struct Section {
    bytes: Range<usize>,
    base_pointer: Option<usize>,
    flags: MapFlags,
}

#[derive(Clone, Copy, Debug)]
enum Directive {
    Enter,
    Exit,
    Update,
}

#[derive(Clone)]
struct Model {
    host: [u8; BYTES],
    device: [u8; BYTES],
    /// For each byte that is present, the first byte of its mapping.
    owner: [Option<usize>; BYTES],
    /// By a mapping's first byte.
    count: [u64; BYTES],
    attached: [bool; BYTES],
}

impl Model {
    /// `Err` for a partial overlap.
    fn owner_of(&self, section: &Section) -> std::result::Result<Option<usize>, ()> {
        let mut owners = self.owner[section.bytes.clone()].to_vec();
        if section.flags.contains(MapFlags::IMPLICIT) {
            owners.retain(Option::is_some);
        }
        owners.dedup();
        if owners.len() > 1 { Err(()) } else { Ok(owners.pop().flatten()) }
    }

    /// `translate` gives the device address of a present byte, which only the real table knows.
    fn apply(
        &mut self,
        directive: Directive,
        sections: &[Section],
        translate: impl Fn(usize) -> u64,
    ) -> Option<()> {
        let with = |flag| sections.iter().filter(move |section| section.flags.contains(flag));
        for section in with(MapFlags::PRESENT) {
            self.owner_of(section).ok()??;
        }
        let before = self.clone();
        let mut sorted = sections.to_vec();
        sorted.sort_by_key(|section| (section.bytes.start, BYTES - section.bytes.end));
        for section in &sorted {
            match (directive, self.owner_of(section).ok()?) {
                (Directive::Enter, None) => {
                    self.owner[section.bytes.clone()].fill(Some(section.bytes.start));
                    self.device[section.bytes.clone()].fill(0xff);
                    self.count[section.bytes.start] = 1;
                }
                (Directive::Enter, Some(owner)) => self.count[owner] = before.count[owner] + 1,
                (Directive::Exit, Some(owner)) if section.flags.contains(MapFlags::DELETE) => {
                    self.count[owner] = 0
                }
                (Directive::Exit, Some(owner)) => {
                    self.count[owner] = self.count[owner].min(before.count[owner] - 1)
                }
                _ => {}
            }
        }
        for section in sections {
            // An implicit item may by now span two mappings.
            self.owner_of(section).ok()?;
            let always = section.flags.contains(MapFlags::ALWAYS);
            for byte in section.bytes.clone().filter(|&byte| !self.attached[byte]) {
                let Some(owner) = self.owner[byte] else { continue };
                let (to, from) = match directive {
                    Directive::Enter => (always || before.count[owner] == 0, false),
                    Directive::Exit => (false, always || self.count[owner] == 0),
                    Directive::Update => (true, true),
                };
                if to && section.flags.contains(MapFlags::TO) {
                    self.device[byte] = self.host[byte];
                } else if from && section.flags.contains(MapFlags::FROM) {
                    self.host[byte] = self.device[byte];
                }
            }
        }
        for section in sections.iter().filter(|_| matches!(directive, Directive::Enter)) {
            let Some(slot) = section.base_pointer.map(|start| start..start + POINTER) else { continue };
            if self.owner[slot.start].is_some() && self.owner[slot.start] == self.owner[slot.end - 1] {
                self.device[slot.clone()].copy_from_slice(&translate(section.bytes.start).to_ne_bytes());
                self.attached[slot].fill(true);
            }
        }
        for byte in 0..BYTES {
            if self.owner[byte].is_some_and(|owner| self.count[owner] == 0) {
                (self.owner[byte], self.attached[byte]) = (None, false);
            }
        }
        Some(())
    }
}

fn random_sections(random: &mut fastrand::Rng, directive: Directive, model: &Model) -> Vec<Section> {
    let direction = if random.bool() { MapFlags::TO } else { MapFlags::FROM };
    let count = random.usize(1..=3);
    let section = |_| {
        let start = random.usize(..BYTES);
        let mut end = BYTES.min(start + random.usize(1..32));
        // An error ends a run, so most sections stop short of the next boundary.
        if random.u8(..40) > 0 {
            end = (start..end).find(|&byte| model.owner[byte] != model.owner[start]).unwrap_or(end);
        }
        let mut flags = match directive {
            Directive::Update => direction,
            _ => MapFlags::from_bits_truncate(random.u64(..4)),
        };
        for (flag, one_in) in [(MapFlags::ALWAYS, 5), (MapFlags::DELETE, 6), (MapFlags::PRESENT, 60)] {
            flags.set(flag, random.u8(..one_in) == 0);
        }
        let base_pointer = (random.u8(..3) == 0).then(|| random.usize(..BYTES / POINTER) * POINTER);
        if base_pointer.is_none() && random.u8(..8) == 0 {
            (flags, end) = (flags | MapFlags::IMPLICIT, BYTES.min(end + 4));
        }
        Section { bytes: start..end, base_pointer, flags }
    };
    (0..count).map(section).collect()
}

/// Returns how many constructs ran before the first that both sides refused.
fn run(seed: u64, memory: &Simulator) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut table = Table::default();
    let mut storage = [0u8; BYTES];
    let host = &raw mut storage;
    let address = |index: usize| host as u64 + index as u64;
    let mut model = Model {
        host: [0; BYTES],
        device: [0; BYTES],
        owner: [None; BYTES],
        count: [0; BYTES],
        attached: [false; BYTES],
    };

    for step in 0.. {
        random.fill(&mut model.host);
        // SAFETY: `storage` is used only through this pointer.
        unsafe { host.write(model.host) };
        let directive = [Directive::Enter, Directive::Exit, Directive::Update][random.usize(..3)];
        let sections = random_sections(&mut random, directive, &model);
        let item = |section: &Section| Item {
            name: "x",
            base: address(section.bytes.start),
            range: address(section.bytes.start)..address(section.bytes.end),
            base_pointer: section.base_pointer.map(address),
            flags: section.flags,
            scattering: None,
        };
        let site = DirectiveSite { file: Path::new("a.c"), line: 1, id: Default::default() };
        let construct = Construct { site, items: sections.iter().map(item).collect() };
        let mapper = Mapper::new(&mut table, memory, 0, &construct);
        let result = match directive {
            Directive::Enter => mapper.enter().map(drop),
            Directive::Exit => mapper.exit(),
            Directive::Update => mapper.update(),
        };

        let translate =
            |byte| table.holding(address(byte)).map_or(0, |mapping| mapping.translate(address(byte)));
        let context = format!("seed {seed}, step {step}: {directive:?} {sections:?}");
        assert_eq!(result.is_ok(), model.apply(directive, &sections, translate).is_some(), "{context}");
        if result.is_err() {
            return step;
        }
        // SAFETY: as above.
        assert_eq!(unsafe { host.read() }, model.host, "{context}");
        for byte in 0..BYTES {
            let actual = table.holding(address(byte)).map(|mapping| {
                let mut value = 0;
                // SAFETY: the simulator copies at once.
                unsafe { memory.read(&raw mut value, mapping.translate(address(byte)), 1).unwrap() };
                (mapping.host.start, mapping.references(), value)
            });
            let expected = model.owner[byte]
                .map(|owner| (address(owner), References::Counted(model.count[owner]), model.device[byte]));
            assert_eq!(actual, expected, "byte {byte}, {context}");
        }
    }
    unreachable!("the loop has no end")
}

#[test]
fn the_rules_agree_with_the_model() {
    let memory = Simulator::new(None);
    let constructs: usize = (0..2000).map(|seed| run(seed, &memory)).sum();
    assert!(constructs > 10_000, "only {constructs} constructs ran");
}

#[test]
fn a_pointer_matches_the_extended_range_of_a_section() {
    let mut table = Table::default();
    for (start, base) in [(1000, 900), (2000, 2000), (3000, 500)] {
        table.insert(Mapping { base, ..Mapping::permanent(start..start + 100, 0, Origin::Associated) });
    }
    let matched = |table: &Table, pointer| table.matching(pointer).map(|mapping| mapping.host.start);
    assert_eq!([900, 950, 1000, 1099].map(|pointer| matched(&table, pointer)), [Some(1000); 4]);
    assert_eq!([0, 3101].map(|pointer| matched(&table, pointer)), [None; 2]);
    assert_eq!(matched(&table, 500), Some(3000));
    table.remove(3000);
    assert_eq!(matched(&table, 1100), Some(1000));
    assert_eq!([500, 899, 1101, 1999].map(|pointer| matched(&table, pointer)), [None; 4]);
}
