//! Damages a text. Most changes swap a word for one of its own kind, so that the text gets past the grammar.

use fastrand::Rng;

#[rustfmt::skip]
const EDGE_NUMBERS: &[&str] = &[
    "0", "1", "-1", "2", "3", "31", "32", "33", "63", "64", "65", "128", "255", "256", "65536", "2147483647",
    "2147483648", "4294967295", "4294967296", "9223372036854775807", "9223372036854775808",
    "18446744073709551615", "340282366920938463463374607431768211456", "0x", "08", "1.5", "1e999", "0x1p-2000",
];

/// Groups of words, separated by spaces, that can stand for each other. `~` is a space and `¶` a line's end.
pub type Vocabulary = &'static [&'static str];

type Words = Vec<Vec<u8>>;

pub struct Corpus {
    originals: Vec<Words>,
    groups: Vec<Words>,
}

impl Corpus {
    pub fn of(texts: Vec<Vec<u8>>, vocabulary: Vocabulary) -> Self {
        assert!(!texts.is_empty(), "there is nothing to start from");
        let spell = |word: &str| word.replace('~', " ").replace('¶', "\n").into_bytes();
        Self {
            originals: texts.iter().map(|text| words(text)).collect(),
            groups: vocabulary.iter().map(|group| group.split_whitespace().map(spell).collect()).collect(),
        }
    }

    pub fn mutant(&self, seed: u64) -> Vec<u8> {
        let random = &mut Rng::with_seed(seed);
        let mut text = pick(random, &self.originals).clone();
        for _ in 0..*pick(random, &[1, 1, 1, 2, 2, 3, 8]) {
            if !text.is_empty() {
                self.change(&mut text, random);
            }
        }
        text.concat()
    }

    fn change(&self, text: &mut Words, random: &mut Rng) {
        let at = visible_word(text, random);
        let end = text.len().min(at + random.usize(1..12));
        match random.usize(..24) {
            0..=13 => text[at] = self.look_alike(text, at, random),
            14 | 15 => {
                let group = pick(random, &self.groups);
                text.insert(at, [pick(random, group), &b" "[..]].concat());
            }
            16 => _ = text.drain(at..end),
            17 => _ = text.drain(line_around(text, at)),
            18..=20 => {
                let donor = if random.bool() { &*text } else { pick(random, &self.originals) };
                let line = donor[line_around(donor, random.usize(..donor.len()))].concat();
                text.insert(line_around(text, at).start, line);
            }
            21 => text.insert(at, text[at..end].concat().repeat(*pick(random, &[1, 2, 40, 300]))),
            22 => text[at].push(random.u8(1..)),
            _ => text.truncate(at),
        }
    }

    fn look_alike(&self, text: &Words, at: usize, random: &mut Rng) -> Vec<u8> {
        let word = &text[at];
        let groups: Vec<_> = self.groups.iter().filter(|group| group.contains(word)).collect();
        if let Some(group) = random.choice(groups) {
            return pick(random, group).clone();
        }
        if word.first().is_some_and(u8::is_ascii_digit) {
            return pick(random, EDGE_NUMBERS).as_bytes().into();
        }
        let is_free = |other: &&Vec<u8>| !self.groups.iter().any(|group| group.contains(other));
        let near = text[at.saturating_sub(200)..text.len().min(at + 50)].iter();
        let alike = near.filter(|other| other.first().map(class) == word.first().map(class)).filter(is_free);
        random.choice(alike.collect::<Vec<_>>()).unwrap_or(word).clone()
    }
}

#[derive(PartialEq)]
enum Class {
    Word,
    Operator,
    Single,
}

fn class(byte: &u8) -> Class {
    match byte {
        _ if byte.is_ascii_alphanumeric() || *byte == b'_' => Class::Word,
        _ if b"+-<>=&|!#".contains(byte) => Class::Operator,
        _ => Class::Single,
    }
}

fn words(text: &[u8]) -> Words {
    text.chunk_by(|a, b| class(a) == class(b) && class(a) != Class::Single).map(Vec::from).collect()
}

/// Seldom a bracket or a blank, since few changes to those get far.
fn visible_word(text: &Words, random: &mut Rng) -> usize {
    let tries = [(); 4].map(|()| random.usize(..text.len()));
    let is_visible = |at: &usize| text[*at].first().is_some_and(|first| class(first) != Class::Single);
    tries.into_iter().find(is_visible).unwrap_or(tries[0])
}

fn line_around(text: &Words, at: usize) -> std::ops::Range<usize> {
    let ends_line = |word: &Vec<u8>| word.ends_with(b"\n");
    let start = text[..at].iter().rposition(ends_line).map_or(0, |before| before + 1);
    start..text[at..].iter().position(ends_line).map_or(text.len(), |after| at + after + 1)
}

fn pick<'a, T>(random: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[random.usize(..choices.len())]
}
