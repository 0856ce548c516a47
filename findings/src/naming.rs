//! Names bytes of memory as C would: `grid[3][2].mass`.

use std::ops::Range;

use ferry_abi::check::{Byte, Item, Object, Site};
use ferry_diagnostics::Span;
use ferry_frontend::ast::{
    BinaryOperator, Construct, Expression, ExpressionKind, Length, Node, Storage, TranslationUnit, Type,
    TypeKind, Types, Variable,
};

use super::program::{CheckedProgram, Spot, is_known_at};

/// What an object's offsets count from: a variable, or the array that a pointer is taken to start.
pub struct Anchor<'a> {
    pub name: String,
    ty: Type,
    types: &'a Types,
}

impl<'a> Anchor<'a> {
    fn of_variable(variable: &Variable, unit: &'a TranslationUnit) -> Self {
        Self { name: variable.name.to_string(), ty: variable.ty.clone(), types: &unit.types }
    }

    pub fn of_pointer(
        program: CheckedProgram,
        pointer: &Expression,
        unit: &'a TranslationUnit,
    ) -> Option<Self> {
        let ty = pointer.ty.pointee()?.clone().array_of(Length::Unknown);
        Some(Self { name: program.text(pointer.span), ty, types: &unit.types })
    }

    /// The size of what its first subscript counts.
    pub fn stride(&self) -> Option<i64> {
        let TypeKind::Array(element, _) = &self.ty.kind else { return None };
        self.size(element)
    }

    /// The smallest section that holds `bytes`.
    pub fn section(&self, bytes: &Range<i64>) -> Option<Range<i64>> {
        let stride = self.stride()?;
        Some(bytes.start.div_euclid(stride)..(bytes.end + stride - 1).div_euclid(stride))
    }

    pub fn is_pointer(&self) -> bool {
        self.ty.is_pointer()
    }

    /// The innermost element or member at `offset`, unless rows of run-time length hide that.
    pub fn designator(&self, mut offset: i64) -> Option<String> {
        let (mut text, mut ty) = (self.name.clone(), &self.ty);
        loop {
            match &ty.kind {
                TypeKind::Array(element, _) => {
                    let size = self.size(element)?;
                    text += &format!("[{}]", offset.div_euclid(size));
                    (ty, offset) = (element, offset.rem_euclid(size));
                }
                TypeKind::Record(id) => {
                    let mut fields = self.types.records[*id].layout.iter().flat_map(|layout| &layout.fields);
                    let holds = |start: u64, ty| {
                        (0..self.size(ty).unwrap_or(i64::MAX)).contains(&(offset - start as i64))
                    };
                    // Bit-fields share their bytes.
                    let field = fields.find(|field| holds(field.offset, &field.ty));
                    let Some(field) = field.filter(|field| field.bits.is_none()) else {
                        return Some(text);
                    };
                    text.extend(field.name.iter().flat_map(|name| [".", name]));
                    (ty, offset) = (&field.ty, offset - field.offset as i64);
                }
                _ => return Some(text),
            }
        }
    }

    fn size(&self, ty: &Type) -> Option<i64> {
        self.types.size_of(ty).and_then(|size| i64::try_from(size).ok()).filter(|size| *size > 0)
    }
}

/// An object as a message speaks of it.
pub struct Named {
    /// The variable or the pointer, if it has one.
    pub variable: Option<String>,
    /// The byte in question, such as "`v[63]`".
    pub element: String,
    /// Where the object comes from, and the word for that.
    pub origin: Option<(Span, &'static str)>,
}

impl<'a> CheckedProgram<'a> {
    /// `access` lends its own spelling to an object that has no name.
    pub fn name(self, Byte { object, offset, .. }: &Byte, access: Option<&Spot>) -> Named {
        let anchor = self.anchor(object);
        let spelt = access.and_then(Spot::lvalue).map(|lvalue| self.text(lvalue.span));
        let element = anchor.as_ref().and_then(|anchor| anchor.designator(*offset)).or(spelt);
        let element = element.or_else(|| Some(anchor.as_ref()?.name.clone()));
        let pointer = access.and_then(Spot::lvalue).and_then(Expression::base_pointer);
        let origin = match object {
            Object::Mapped(item) => self.listed(item).map(|listed| (listed.span(), "mapped here")),
            Object::Declared { site, .. } => self.place(*site).map(|place| {
                (place.span, if place.variable.is_some() { "declared here" } else { "allocated here" })
            }),
            _ => None,
        };
        Named {
            variable: anchor.map(|anchor| anchor.name).or(pointer.map(|pointer| self.text(pointer.span))),
            element: element.map_or_else(|| "memory".into(), |element| format!("`{element}`")),
            origin,
        }
    }

    pub fn anchor(self, object: &Object) -> Option<Anchor<'a>> {
        let variables = || self.units.iter().flat_map(|unit| unit.variables.iter().map(move |it| (it, unit)));
        let (variable, unit) = match object {
            Object::Mapped(item) => return self.item_anchor(item),
            Object::Declared { site, .. } => {
                let place = self.place(*site)?;
                let (name, _) = place.variable.as_ref()?;
                match variables().find(|(variable, _)| variable.span == place.span) {
                    Some(found) => found,
                    None => return self.mentioned(&self.code(*site)?, name),
                }
            }
            Object::DeviceVariable { name, .. } => {
                variables().find(|(it, _)| *it.name == **name && matches!(it.storage, Storage::Static(_)))?
            }
            Object::DeviceBlock { .. } | Object::Unknown => return None,
        };
        Some(Anchor::of_variable(variable, unit))
    }

    pub fn item_anchor(self, item: &Item) -> Option<Anchor<'a>> {
        let listed = self.listed(item)?;
        let Some((_, locator)) = listed.explicit else { return self.mentioned(&listed.at, &item.name) };
        match locator.pointer() {
            Some(pointer) => Anchor::of_pointer(self, pointer, listed.at.unit),
            None => Some(Anchor::of_variable(&listed.at.unit.variables[locator.root], listed.at.unit)),
        }
    }

    /// The variable of this name from outside a construct that the construct mentions.
    fn mentioned(self, construct: &Spot<'a>, name: &str) -> Option<Anchor<'a>> {
        let (unit, directive) = (construct.unit, construct.directives().next()?);
        let variable = |node: Node| match node {
            Node::Expression(Expression { kind: ExpressionKind::Variable(id), .. }) => {
                Some(&unit.variables[*id]).filter(|it| *id < directive.first_variable && *it.name == *name)
            }
            _ => None,
        };
        let path = construct.path.last()?.path_to(&|node| variable(node).is_some())?;
        Some(Anchor::of_variable(variable(*path.last()?)?, unit))
    }

    /// How many elements of `stride` bytes a heap block has, as its allocation spells that, if the text means
    /// the same at `directive`.
    pub fn allocated_length(
        self,
        declared: Site,
        stride: i64,
        at: &Spot,
        directive: &Construct,
    ) -> Option<String> {
        let allocation = self.code(declared)?;
        let ExpressionKind::Call { arguments, .. } = &allocation.expression()?.without_conversions().kind
        else {
            return None;
        };
        let factors = match (&arguments[..], &arguments.last()?.without_conversions().kind) {
            ([count, size], _) => [count, size],
            ([_], ExpressionKind::Binary(BinaryOperator::Multiply, left, right)) => [&**left, right],
            _ => return None,
        };
        let size = factors.iter().rposition(|factor| factor.as_integer() == Some(stride.into()))?;
        let count = factors[1 - size];
        (allocation.is_in_function_of(at) && is_known_at(count, directive)).then(|| self.text(count.span))
    }
}

/// Such as "threads 0 to 19 and 32".
pub fn threads(numbers: &[u32]) -> String {
    const MOST_RUNS: usize = 4;
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    let runs = sorted.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [only] => only.to_string(),
        _ => format!("{} to {}", run[0], run[run.len() - 1]),
    });
    let mut runs: Vec<String> = runs.collect();
    if runs.len() > MOST_RUNS {
        runs.truncate(MOST_RUNS - 1);
        runs.push("others".into());
    }
    let last = runs.pop().unwrap_or_default();
    let list = if runs.is_empty() { last } else { format!("{} and {last}", runs.join(", ")) };
    format!("thread{} {list}", if numbers.len() == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::threads;

    #[test]
    fn threads_are_listed_in_runs() {
        assert_eq!(threads(&[3]), "thread 3");
        assert_eq!(threads(&[32, 0, 1, 2]), "threads 0 to 2 and 32");
        assert_eq!(threads(&[0, 2, 4, 6, 8]), "threads 0, 2, 4 and others");
    }
}
