//! Rewrites the `printf` formats that CUDA's `vprintf` would print as they are written.

use ferry_middle::ir::{Global, PieceValue};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PortableFormat {
    pub text: Vec<u8>,
    /// The arguments that `hh` asked to be narrowed to a `char`: their indices, and whether they are signed.
    pub narrowed: Vec<(usize, bool)>,
}

impl PortableFormat {
    /// `None` unless `global` is a constant text that needs rewriting.
    pub fn of(global: &Global) -> Option<Self> {
        let [piece] = global.contents.as_deref()? else { return None };
        match &piece.value {
            PieceValue::Bytes(text) if global.is_constant && piece.offset == 0 => {
                Some(Self::new(text)).filter(|format| format.text != *text)
            }
            _ => None,
        }
    }

    /// The length modifiers `z`, `t` and `j` all mean `long` here, and `hh` is dropped.
    fn new(mut rest: &[u8]) -> Self {
        let (mut format, mut argument) = (Self::default(), 0);
        while let Some(percent) = rest.iter().position(|byte| *byte == b'%') {
            let options = rest[percent + 1..].iter().take_while(|byte| b"-+ #'0123456789.*".contains(byte));
            argument += options.clone().filter(|byte| **byte == b'*').count();
            let (copied, after) = rest.split_at(percent + 1 + options.count());
            format.text.extend(copied);
            rest = match after {
                [b'%', after @ ..] => {
                    format.text.push(b'%');
                    rest = after;
                    continue;
                }
                [b'z' | b't' | b'j', after @ ..] if after.first().is_some_and(is_integer) => {
                    format.text.push(b'l');
                    after
                }
                [b'h', b'h', after @ ..] if after.first().is_some_and(is_integer) => {
                    format.narrowed.push((argument, b"di".contains(&after[0])));
                    after
                }
                after => after,
            };
            argument += 1;
        }
        format.text.extend(rest);
        format
    }
}

fn is_integer(conversion: &u8) -> bool {
    b"diouxX".contains(conversion)
}

#[cfg(test)]
mod tests {
    use super::PortableFormat;

    #[test]
    fn only_length_modifiers_are_rewritten() {
        let format = PortableFormat::new(b"z %zu %-8.3td %*jx %%z %%%zd %dz %hhd %hx %.*hhx %");
        assert_eq!(format.text, b"z %lu %-8.3ld %*lx %%z %%%ld %dz %d %hx %.*x %");
        assert_eq!(format.narrowed, [(6, true), (9, false)]);
    }
}
