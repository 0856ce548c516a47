//! Types as C spells them.

use super::{Float, Integer, Length, Qualifiers, Type, TypeKind, Types, VariableId};

impl Types {
    pub fn spell(&self, ty: &Type) -> String {
        self.spell_with(ty, &|_| "*".to_owned())
    }

    /// `name` spells the lengths of variable-length arrays.
    pub fn spell_with(&self, ty: &Type, name: &dyn Fn(VariableId) -> String) -> String {
        self.spell_around(ty, String::new(), name)
    }

    /// `ty` with the part of a declarator that has been spelt already.
    fn spell_around(&self, ty: &Type, inner: String, name: &dyn Fn(VariableId) -> String) -> String {
        let qualifiers = spell_qualifiers(ty.qualifiers);
        let grouped = || if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let base = match &ty.kind {
            TypeKind::Pointer(pointee) => {
                return self.spell_around(
                    pointee,
                    format!("*{qualifiers}{inner}").trim_end().to_owned(),
                    name,
                );
            }
            TypeKind::Array(element, length) => {
                let length = match length {
                    Length::Fixed(length) => length.to_string(),
                    Length::Variable(variable) => name(*variable),
                    Length::Unknown => String::new(),
                };
                return self.spell_around(element, format!("{}[{length}]", grouped()), name);
            }
            TypeKind::Function(function) => {
                let mut parameters: Vec<_> =
                    function.parameters.iter().flatten().map(|it| self.spell(it)).collect();
                if function.is_variadic {
                    parameters.push("...".to_owned());
                } else if parameters.is_empty() && function.parameters.is_some() {
                    parameters.push("void".to_owned());
                }
                return self.spell_around(
                    &function.result,
                    format!("{}({})", grouped(), parameters.join(", ")),
                    name,
                );
            }
            TypeKind::Void => "void".to_owned(),
            TypeKind::Integer(integer) => spell_integer(*integer).to_owned(),
            TypeKind::Float(float) => spell_float(*float).to_owned(),
            TypeKind::Complex(part) => format!("{} _Complex", spell_float(*part)),
            TypeKind::Record(id) if self.records[*id].is_vector => {
                self.records[*id].tag.as_deref().unwrap_or_default().to_owned()
            }
            TypeKind::Record(id) => {
                let record = &self.records[*id];
                let keyword = if record.is_union { "union" } else { "struct" };
                format!("{keyword} {}", record.tag.as_deref().unwrap_or("<unnamed>"))
            }
        };
        let gap = if inner.is_empty() || inner.starts_with('[') { "" } else { " " };
        format!("{qualifiers}{base}{gap}{inner}")
    }
}

fn spell_qualifiers(qualifiers: Qualifiers) -> String {
    let Qualifiers { is_const, is_volatile, is_restrict, is_atomic, .. } = qualifiers;
    [(is_const, "const "), (is_volatile, "volatile "), (is_restrict, "restrict "), (is_atomic, "_Atomic ")]
        .into_iter()
        .filter_map(|(is_present, word)| is_present.then_some(word))
        .collect()
}

fn spell_integer(integer: Integer) -> &'static str {
    match integer {
        Integer::Bool => "_Bool",
        Integer::Char | Integer::CharWithoutSign => "char",
        Integer::SignedChar => "signed char",
        Integer::UnsignedChar => "unsigned char",
        Integer::Short => "short",
        Integer::UnsignedShort => "unsigned short",
        Integer::Int => "int",
        Integer::UnsignedInt => "unsigned int",
        Integer::Long => "long",
        Integer::UnsignedLong => "unsigned long",
        Integer::LongLong => "long long",
        Integer::UnsignedLongLong => "unsigned long long",
        Integer::Int128 => "__int128",
        Integer::UnsignedInt128 => "unsigned __int128",
    }
}

fn spell_float(float: Float) -> &'static str {
    match float {
        Float::Float16 => "_Float16",
        Float::Float => "float",
        Float::Double => "double",
        Float::LongDouble => "long double",
        Float::Float128 => "_Float128",
    }
}
