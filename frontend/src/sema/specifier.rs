//! Declaration specifiers (C11 6.7.1 to 6.7.5) and attributes.

use ferry_diagnostics::{Diagnostic, Span};

use super::scope::Symbol;
use super::symbol::SymbolAttributes;
use super::types::integer_of_size;
use super::{Checked, Reported, Sema};
use crate::ast::*;
use crate::rules::{Rule, Visibility};
use crate::syntax::{self, BasicType, Flag, Operand, Qualifier, Specifier, SpecifierKind, StorageClass};

/// The largest alignment that an ELF object can ask for.
const MAX_ALIGNMENT: i128 = 1 << 28;

#[derive(Clone)]
pub(super) struct Specified {
    pub ty: Type,
    pub storage: Option<(StorageClass, Span)>,
    pub is_thread_local: bool,
    /// `__auto_type`: `ty` holds only the qualifiers.
    pub is_inferred: bool,
    pub attributes: Attributes,
    /// The alignment of the typedef that names `ty`.
    pub typedef_align: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct Attributes {
    flags: Vec<Flag>,
    pub align: Option<u64>,
    /// In bytes.
    pub vector_size: Option<(i128, Span)>,
    pub cleanup: Option<syntax::Identifier>,
    pub symbol: SymbolAttributes,
}

impl Attributes {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn add(&mut self, flag: Flag) {
        self.flags.push(flag);
    }

    fn add_flags_from(&mut self, declarator: &syntax::Declarator) {
        let declares_function = declarator.derivations.first().is_some_and(|first| {
            !matches!(first.kind, syntax::DerivationKind::Pointer(_) | syntax::DerivationKind::Array(..))
        });
        for modifier in declarator.pointer_modifiers() {
            match modifier.kind {
                SpecifierKind::Cleanup(ref function) => self.cleanup = Some(function.clone()),
                SpecifierKind::Flag(
                    Flag::Mode(_) | Flag::FloatMode(_) | Flag::MostAligned | Flag::Packed | Flag::NoReturn,
                ) => {}
                SpecifierKind::Flag(flag @ (Flag::Weak | Flag::Used | Flag::Visibility(_))) => self.add(flag),
                SpecifierKind::Flag(flag) if declares_function => self.add(flag),
                _ => {}
            }
        }
    }

    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        self.flags.iter().filter_map(|flag| if let Flag::Rule(rule) = flag { Some(*rule) } else { None })
    }

    /// `earlier` is what the symbol's other declarations said. A program's pragma may be in force while it
    /// includes the C library's headers, whose symbols it cannot hide.
    pub fn visibility(&self, earlier: Option<Visibility>, is_librarys: bool) -> Option<Visibility> {
        self.flags.iter().fold(earlier, |known, flag| match *flag {
            Flag::Visibility(named) => Some(named),
            Flag::VisibilityInForce(Visibility::Hidden | Visibility::Protected) if is_librarys => known,
            Flag::VisibilityInForce(in_force) => known.or(Some(in_force)),
            _ => known,
        })
    }

    /// Applies `mode`.
    pub fn resize(&self, ty: Type) -> Type {
        let resized = self.flags.iter().find_map(|flag| match (*flag, &ty.kind) {
            (Flag::Mode(size), TypeKind::Integer(integer)) => {
                Some(integer_of_size(size, integer.is_signed()).into())
            }
            (Flag::FloatMode(format), TypeKind::Float(_)) => Some(Type::from(format)),
            (Flag::FloatMode(format), TypeKind::Complex(_)) => Some(TypeKind::Complex(format).into()),
            _ => None,
        });
        resized.map(|it| it.qualified(ty.qualifiers)).unwrap_or(ty)
    }
}

impl Specified {
    pub fn storage_class(&self) -> Option<StorageClass> {
        self.storage.map(|(class, _)| class)
    }

    /// The alignment that the typedef gives to what `declarator` declares: itself, or an array of it.
    pub fn inherited_align(&self, declarator: &syntax::Declarator) -> Option<u64> {
        let is_array = |it: &syntax::Derivation| matches!(it.kind, syntax::DerivationKind::Array(..));
        self.typedef_align.filter(|_| declarator.derivations.iter().all(is_array))
    }
}

pub fn qualifiers_in(specifiers: &[Specifier]) -> Qualifiers {
    let mut qualifiers = Qualifiers::NONE;
    for specifier in specifiers {
        match specifier.kind {
            SpecifierKind::Qualifier(Qualifier::Const) => qualifiers.is_const = true,
            SpecifierKind::Qualifier(Qualifier::Volatile) => qualifiers.is_volatile = true,
            SpecifierKind::Qualifier(Qualifier::Restrict) => qualifiers.is_restrict = true,
            SpecifierKind::Qualifier(Qualifier::Atomic) | SpecifierKind::Atomic(_) => {
                qualifiers.is_atomic = true
            }
            _ => {}
        }
    }
    qualifiers
}

/// How many of the specifiers after a structure's or enumeration's `}` are attributes of that type.
fn type_attribute_count(following: &[Specifier]) -> usize {
    let describes_type = |specifier: &&Specifier| {
        use Flag::*;
        matches!(
            specifier.kind,
            SpecifierKind::Aligned(_) | SpecifierKind::Flag(Packed | MostAligned | TransparentUnion)
        )
    };
    following.iter().take_while(describes_type).count()
}

impl Sema<'_> {
    pub(super) fn specifiers(&mut self, specifiers: &[Specifier]) -> Checked<Specified> {
        let mut specified = Specified {
            ty: Type::VOID,
            storage: None,
            is_thread_local: false,
            is_inferred: false,
            attributes: Attributes::default(),
            typedef_align: None,
        };
        let mut basic = Vec::new();
        let mut rest = specifiers;
        while let [specifier, following @ ..] = rest {
            rest = following;
            match &specifier.kind {
                SpecifierKind::Storage(StorageClass::ThreadLocal) => specified.is_thread_local = true,
                SpecifierKind::Storage(class) => {
                    if specified.storage.replace((*class, specifier.span)).is_some() {
                        return self.error(
                            "invalid-specifier",
                            specifier.span,
                            "a declaration has only one storage class",
                        );
                    }
                }
                SpecifierKind::Basic(word) => basic.push(*word),
                SpecifierKind::Typedef(name) => match self.lookup(&name.name) {
                    Some(Symbol::Typedef(ty, align)) => {
                        (specified.ty, specified.typedef_align) = (ty.clone(), *align)
                    }
                    Some(Symbol::Invalid) => return Err(Reported),
                    _ => return self.undeclared(name, true),
                },
                SpecifierKind::Typeof(Operand::Type(name)) | SpecifierKind::Atomic(name) => {
                    (specified.ty, specified.typedef_align) = self.aligned_type_name(name)?;
                }
                SpecifierKind::Typeof(Operand::Expression(operand)) => {
                    specified.ty = self.type_of(operand)?
                }
                SpecifierKind::Inferred => specified.is_inferred = true,
                SpecifierKind::Record(record) => {
                    let own;
                    (own, rest) =
                        rest.split_at(record.members.as_ref().map_or(0, |_| type_attribute_count(rest)));
                    specified.ty = self.record(record, own, specifier.span)?;
                }
                SpecifierKind::Enum(enumeration) => {
                    let own;
                    (own, rest) = rest
                        .split_at(enumeration.enumerators.as_ref().map_or(0, |_| type_attribute_count(rest)));
                    specified.ty = self.enumeration(enumeration, own, specifier.span)?.into();
                }
                _ => {
                    specified.attributes =
                        self.attributes(specified.attributes, std::slice::from_ref(specifier))?
                }
            }
        }
        let span = specifiers[0].span.to(specifiers[specifiers.len() - 1].span);
        if !basic.is_empty() {
            specified.ty = self.basic_type(basic, span)?;
        }
        if let Some((bytes, span)) = specified.attributes.vector_size.take() {
            specified.ty = self.vector_type(&specified.ty, bytes, span)?;
        }
        specified.ty = self.qualify(specified.ty, qualifiers_in(specifiers), span)?;
        Ok(specified)
    }

    /// The specifiers of a member or a type name.
    pub(super) fn type_specifiers(&mut self, specifiers: &[Specifier]) -> Checked<Specified> {
        let is_misplaced =
            |it: &&Specifier| matches!(it.kind, SpecifierKind::Storage(_) | SpecifierKind::Inferred);
        if let Some(specifier) = specifiers.iter().find(is_misplaced) {
            return self.error(
                "invalid-specifier",
                specifier.span,
                "only a type and its qualifiers may stand here",
            );
        }
        self.specifiers(specifiers)
    }

    pub(super) fn qualify(&mut self, ty: Type, qualifiers: Qualifiers, span: Span) -> Checked<Type> {
        if qualifiers.is_restrict && !ty.innermost_element().is_pointer() {
            let message = format!("only a pointer can be `restrict`, not {}", self.quote(&ty));
            let error = Diagnostic::error("invalid-specifier", span, message);
            return self.report(error.with_help("`restrict` goes after the `*`"));
        }
        Ok(ty.qualified(qualifiers))
    }

    /// Adds the attributes and alignment specifiers in `list`.
    pub(super) fn attributes(
        &mut self,
        mut attributes: Attributes,
        list: &[Specifier],
    ) -> Checked<Attributes> {
        for specifier in list {
            let align = match &specifier.kind {
                SpecifierKind::Flag(Flag::MostAligned) => Some(16),
                SpecifierKind::Flag(flag) => {
                    attributes.add(*flag);
                    None
                }
                SpecifierKind::Aligned(value) | SpecifierKind::Alignas(Operand::Expression(value)) => {
                    let align = self.integer_constant(value, "an alignment")?;
                    if align.count_ones() > 1 || !(0..=MAX_ALIGNMENT).contains(&align) {
                        let message =
                            format!("an alignment must be a power of two up to {MAX_ALIGNMENT}, not {align}");
                        return self.error("invalid-alignment", value.span, message);
                    }
                    (align > 0).then_some(align as u64)
                }
                SpecifierKind::VectorSize(bytes) => {
                    attributes.vector_size =
                        Some((self.integer_constant(bytes, "a vector's size")?, specifier.span));
                    None
                }
                SpecifierKind::Cleanup(function) => {
                    attributes.cleanup = Some(function.clone());
                    None
                }
                SpecifierKind::OfSymbol(name, argument) => {
                    self.symbol_attribute(&mut attributes.symbol, *name, argument)?;
                    None
                }
                SpecifierKind::Alignas(Operand::Type(name)) => Some(self.align_of_type_name(name)?),
                _ => None,
            };
            attributes.align = attributes.align.max(align);
        }
        Ok(attributes)
    }

    /// Adds those that describe a declaration, from after the stars of `void *__attribute__((weak)) f()`.
    pub(super) fn add_attributes_from(
        &mut self,
        declarator: &syntax::Declarator,
        attributes: &mut Attributes,
    ) -> Checked<()> {
        attributes.add_flags_from(declarator);
        declarator.pointer_modifiers().try_for_each(|modifier| match &modifier.kind {
            SpecifierKind::OfSymbol(name, argument) => {
                self.symbol_attribute(&mut attributes.symbol, *name, argument)
            }
            _ => Ok(()),
        })
    }

    fn basic_type(&mut self, mut words: Vec<BasicType>, span: Span) -> Checked<Type> {
        use BasicType::*;
        words.sort();
        let ty = match &words[..] {
            [Void] => Some(Type::VOID),
            [Bool] => Some(Integer::Bool.into()),
            [Char] => Some(self.plain_char().into()),
            [Complex] => Some(TypeKind::Complex(crate::ast::Float::Double).into()),
            [Complex, Signed | Unsigned | Short | Char, ..] | [Complex, .., Int | Long] => {
                return self.refuse(span, "complex integers");
            }
            [Complex, Float16] => return self.refuse(span, super::literal::COMPLEX_HALF),
            [Float16] => {
                // A system header's mention says nothing about the file.
                self.unit.is_tuned_for_gcc |= !self.sources.file(span.file).is_system;
                Some(crate::ast::Float::Float16.into())
            }
            [Complex, part @ ..] => float_named(part).map(|part| TypeKind::Complex(part).into()),
            [Signed, size @ ..] => signed_integer_named(size).map(Type::from),
            [Unsigned, size @ ..] => signed_integer_named(size).map(|it| super::types::unsigned(it).into()),
            words => float_named(words).map(Type::from).or(signed_integer_named(words).map(Type::from)),
        };
        ty.map_or_else(|| self.error("invalid-specifier", span, "these words do not make a type"), Ok)
    }

    /// `typeof` evaluates an operand of variably modified type, as `sizeof` does.
    fn type_of(&mut self, operand: &syntax::Expression) -> Checked<Type> {
        let operand = self.expression(operand)?;
        let (ty, span) = (operand.ty.clone(), operand.span);
        if ty.is_variably_modified()
            && let Some(effects) = self.effects_of(operand)?
        {
            self.lengths.push(Statement { kind: StatementKind::Expression(effects), span });
        }
        Ok(ty)
    }
}

fn signed_integer_named(words: &[BasicType]) -> Option<Integer> {
    use BasicType::*;
    match words {
        [Char] => Some(Integer::SignedChar),
        [Short] | [Short, Int] => Some(Integer::Short),
        [] | [Int] => Some(Integer::Int),
        [Long] | [Long, Int] => Some(Integer::Long),
        [Long, Long] | [Long, Long, Int] => Some(Integer::LongLong),
        [Int128] => Some(Integer::Int128),
        _ => None,
    }
}

fn float_named(words: &[BasicType]) -> Option<Float> {
    match words {
        [BasicType::Float] => Some(Float::Float),
        [BasicType::Double] => Some(Float::Double),
        [BasicType::Long, BasicType::Double] | [BasicType::Float64x] => Some(Float::LongDouble),
        [BasicType::Float128] => Some(Float::Float128),
        _ => None,
    }
}
