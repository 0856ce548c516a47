//! The grammar's alphabet. Operators that the grammar treats alike share a terminal.

use crate::ast::{BinaryOperator, Comparison};
use crate::syntax::{BasicType, Flag, Prefix, Qualifier, StorageClass, SymbolAttribute};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    Name,
    IsType,
    IsVariable,
    Number,
    Character,
    String,
    BasicType(BasicType),
    StorageClass(StorageClass),
    Qualifier(Qualifier),
    Flag(Flag),
    Aligned,
    VectorSize,
    Cleanup,
    SymbolAttribute(SymbolAttribute),
    /// Precedes the parameter declarations of a definition without a prototype.
    OldStyle,
    /// This and the next four hold an index into `Stream::directives` or `Stream::clauses`.
    Directive(u32),
    BlockDirective(u32),
    DeclareReduction(u32),
    DeclareMapper(u32),
    Clause(u32),
    /// A modifier in a clause: one word, a word that opens a group, the end of that group, and `iterator`.
    Word,
    Modifier,
    EndOfModifier,
    Iterator,
    EndOfLine,

    Alignas,
    Alignof,
    Asm,
    /// `_Atomic` before a parenthesis (C11 6.7.2.4p4).
    AtomicSpecifier,
    AutoType,
    Break,
    Case,
    Continue,
    ConvertVector,
    Default,
    Do,
    Else,
    Enum,
    For,
    Generic,
    Goto,
    If,
    Offsetof,
    Return,
    Sizeof,
    Static,
    StaticAssert,
    Struct,
    Switch,
    Typeof,
    TypesCompatible,
    Union,
    VaArg,
    While,

    OpenParenthesis,
    CloseParenthesis,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Dot,
    Arrow,
    Ellipsis,
    Comma,
    Colon,
    Semicolon,
    Question,
    Assign,
    Ampersand,
    Star,
    Caret,
    Bar,
    AndAnd,
    OrOr,
    CompoundAssign(BinaryOperator),
    Step(BinaryOperator),
    Additive(BinaryOperator),
    Dividing(BinaryOperator),
    Shift(BinaryOperator),
    Relational(Comparison),
    Equality(Comparison),
    Prefix(Prefix),
}

impl Terminal {
    /// A keyword, or else `Name`.
    pub fn of_word(word: &[u8]) -> Self {
        match word {
            b"void" => Self::BasicType(BasicType::Void),
            b"_Bool" => Self::BasicType(BasicType::Bool),
            b"char" => Self::BasicType(BasicType::Char),
            b"short" => Self::BasicType(BasicType::Short),
            b"int" => Self::BasicType(BasicType::Int),
            b"long" => Self::BasicType(BasicType::Long),
            b"__int128" => Self::BasicType(BasicType::Int128),
            b"_Float16" => Self::BasicType(BasicType::Float16),
            b"float" | b"_Float32" => Self::BasicType(BasicType::Float),
            b"double" | b"_Float64" | b"_Float32x" => Self::BasicType(BasicType::Double),
            b"_Float64x" | b"__float80" => Self::BasicType(BasicType::Float64x),
            b"_Float128" | b"__float128" => Self::BasicType(BasicType::Float128),
            b"signed" | b"__signed" | b"__signed__" => Self::BasicType(BasicType::Signed),
            b"unsigned" => Self::BasicType(BasicType::Unsigned),
            b"_Complex" | b"__complex" | b"__complex__" => Self::BasicType(BasicType::Complex),
            b"typedef" => Self::StorageClass(StorageClass::Typedef),
            b"extern" => Self::StorageClass(StorageClass::Extern),
            b"_Thread_local" | b"__thread" => Self::StorageClass(StorageClass::ThreadLocal),
            b"auto" => Self::StorageClass(StorageClass::Auto),
            b"register" => Self::StorageClass(StorageClass::Register),
            b"const" | b"__const" | b"__const__" => Self::Qualifier(Qualifier::Const),
            b"volatile" | b"__volatile" | b"__volatile__" => Self::Qualifier(Qualifier::Volatile),
            b"restrict" | b"__restrict" | b"__restrict__" => Self::Qualifier(Qualifier::Restrict),
            b"_Atomic" => Self::Qualifier(Qualifier::Atomic),
            b"inline" | b"__inline" | b"__inline__" => Self::Flag(Flag::Inline),
            b"_Noreturn" => Self::Flag(Flag::NoReturn),
            b"__real" | b"__real__" => Self::Prefix(Prefix::Real),
            b"__imag" | b"__imag__" => Self::Prefix(Prefix::Imaginary),
            b"_Alignas" => Self::Alignas,
            b"_Alignof" | b"__alignof" | b"__alignof__" => Self::Alignof,
            b"asm" | b"__asm" | b"__asm__" => Self::Asm,
            b"typeof" | b"__typeof" | b"__typeof__" => Self::Typeof,
            b"__auto_type" => Self::AutoType,
            b"_Generic" => Self::Generic,
            b"_Static_assert" => Self::StaticAssert,
            b"__builtin_convertvector" => Self::ConvertVector,
            b"__builtin_offsetof" => Self::Offsetof,
            b"__builtin_types_compatible_p" => Self::TypesCompatible,
            b"__builtin_va_arg" => Self::VaArg,
            b"break" => Self::Break,
            b"case" => Self::Case,
            b"continue" => Self::Continue,
            b"default" => Self::Default,
            b"do" => Self::Do,
            b"else" => Self::Else,
            b"enum" => Self::Enum,
            b"for" => Self::For,
            b"goto" => Self::Goto,
            b"if" => Self::If,
            b"return" => Self::Return,
            b"sizeof" => Self::Sizeof,
            b"static" => Self::Static,
            b"struct" => Self::Struct,
            b"switch" => Self::Switch,
            b"union" => Self::Union,
            b"while" => Self::While,
            _ => Self::Name,
        }
    }

    /// `None` for `#` and `##`, which mean nothing after preprocessing.
    pub fn of_punctuator(text: &[u8]) -> Option<Self> {
        use BinaryOperator::*;
        Some(match text {
            b"(" => Self::OpenParenthesis,
            b")" => Self::CloseParenthesis,
            b"[" => Self::OpenBracket,
            b"]" => Self::CloseBracket,
            b"{" => Self::OpenBrace,
            b"}" => Self::CloseBrace,
            b"." => Self::Dot,
            b"->" => Self::Arrow,
            b"..." => Self::Ellipsis,
            b"," => Self::Comma,
            b":" => Self::Colon,
            b";" => Self::Semicolon,
            b"?" => Self::Question,
            b"=" => Self::Assign,
            b"&" => Self::Ampersand,
            b"*" => Self::Star,
            b"^" => Self::Caret,
            b"|" => Self::Bar,
            b"&&" => Self::AndAnd,
            b"||" => Self::OrOr,
            b"+=" => Self::CompoundAssign(Add),
            b"-=" => Self::CompoundAssign(Subtract),
            b"*=" => Self::CompoundAssign(Multiply),
            b"/=" => Self::CompoundAssign(Divide),
            b"%=" => Self::CompoundAssign(Remainder),
            b"&=" => Self::CompoundAssign(And),
            b"|=" => Self::CompoundAssign(Or),
            b"^=" => Self::CompoundAssign(Xor),
            b"<<=" => Self::CompoundAssign(ShiftLeft),
            b">>=" => Self::CompoundAssign(ShiftRight),
            b"++" => Self::Step(Add),
            b"--" => Self::Step(Subtract),
            b"+" => Self::Additive(Add),
            b"-" => Self::Additive(Subtract),
            b"/" => Self::Dividing(Divide),
            b"%" => Self::Dividing(Remainder),
            b"<<" => Self::Shift(ShiftLeft),
            b">>" => Self::Shift(ShiftRight),
            b"<" => Self::Relational(Comparison::Less),
            b"<=" => Self::Relational(Comparison::LessOrEqual),
            b">" => Self::Relational(Comparison::Greater),
            b">=" => Self::Relational(Comparison::GreaterOrEqual),
            b"==" => Self::Equality(Comparison::Equal),
            b"!=" => Self::Equality(Comparison::NotEqual),
            b"~" => Self::Prefix(Prefix::Complement),
            b"!" => Self::Prefix(Prefix::Not),
            _ => return None,
        })
    }

    /// Whether it may come before the type in a declaration's specifiers.
    pub fn is_modifier(self) -> bool {
        matches!(self, Self::StorageClass(_) | Self::Static | Self::Qualifier(_) | Self::Flag(_))
    }

    pub fn starts_declaration(self) -> bool {
        self.is_modifier() || matches!(self, Self::BasicType(_) | Self::Struct | Self::Union | Self::Enum)
    }

    /// The bracket that closes this one.
    pub fn closer(self) -> Option<Self> {
        match self {
            Self::OpenParenthesis => Some(Self::CloseParenthesis),
            Self::OpenBracket => Some(Self::CloseBracket),
            Self::OpenBrace => Some(Self::CloseBrace),
            _ => None,
        }
    }

    pub fn is_closer(self) -> bool {
        matches!(self, Self::CloseParenthesis | Self::CloseBracket | Self::CloseBrace)
    }
}
