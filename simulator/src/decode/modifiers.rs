//! The dotted parts of a mnemonic. A rule takes those that it understands; any left over refuse the
//! instruction, so that none is ever ignored by accident.

use super::Decoded;
use crate::fault::Space;
use crate::syntax::Type;

#[derive(Default)]
pub struct Modifiers<'a>(pub Vec<&'a str>);

impl Modifiers<'_> {
    /// Takes the first modifier that `read` understands.
    pub fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, value) =
            self.0.iter().enumerate().find_map(|(index, name)| Some((index, read(name)?)))?;
        self.0.remove(index);
        Some(value)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn one_of<'n>(&mut self, names: &[&'n str]) -> Option<&'n str> {
        self.take(|found| names.iter().copied().find(|&name| name == found))
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|found| choices.iter().find(|(name, _)| *name == found).map(|&(_, value)| value))
    }

    pub fn require<'n>(&mut self, names: &[&'n str]) -> Decoded<&'n str> {
        self.one_of(names).ok_or_else(|| format!("it needs one of `.{}`", names.join("`, `.")))
    }

    pub fn space(&mut self) -> Option<Space> {
        self.take(Space::named)
    }

    pub fn ty(&mut self) -> Decoded<Type> {
        self.take(Type::named).ok_or_else(|| "it needs a type that the simulator knows".into())
    }

    pub fn type_where(&mut self, allowed: impl Fn(Type) -> bool) -> Decoded<Type> {
        Some(self.ty()?).filter(|&ty| allowed(ty)).ok_or_else(|| "it does not take this type".into())
    }

    pub fn has_float_type(&self) -> bool {
        self.0.iter().filter_map(|name| Type::named(name)).any(Type::is_float)
    }

    pub fn finish(&self) -> Decoded {
        self.0.first().map_or(Ok(()), |name| Err(format!("`.{name}` is not supported here")))
    }
}
