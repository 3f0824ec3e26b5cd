//! From tokens to a module. A statement that cannot be read matters only if a thread comes to it.

use super::lex::{Lexer, is_word};
use super::{Function, Module, Operand, Position, Space, Statement, Type, Variable};

/// Of a variable, and of its alignment.
const MAX_BYTES: usize = 1 << 36;
const MAX_NESTING: usize = 16;

/// The error is the token that could not be read.
pub fn parse(text: &str) -> Result<Module<'_>, &str> {
    let (mut parser, mut module) = (Parser(Lexer::new(text)), Module::default());
    while !parser.0.token.is_empty() {
        let first = parser.0.token;
        parser.item(&mut module).ok_or(first)?;
    }
    Ok(module)
}

struct Parser<'a>(Lexer<'a>);

impl<'a> Parser<'a> {
    fn item(&mut self, module: &mut Module<'a>) -> Option<()> {
        match self.0.token {
            ".visible" | ".extern" | ".weak" | ".common" => drop(self.0.advance()),
            ".version" | ".target" | ".address_size" => {
                self.0.advance();
                self.separated(Self::word)?;
            }
            ".file" => {
                self.0.advance();
                module
                    .files
                    .insert(self.number()?, self.0.advance().trim_matches('"'));
                while self.0.eat(",") {
                    self.word()?;
                }
            }
            ".section" => self.skip_past("}")?,
            ".pragma" | ".alias" => self.skip_past(";")?,
            ".entry" | ".func" => module.functions.extend(self.function()?),
            _ => match self.or_skip(Self::declaration) {
                Some(variables) => module.variables.extend(variables),
                None if self.0.token.is_empty() => return None,
                None => {}
            },
        }
        Some(())
    }

    fn function(&mut self) -> Option<Option<Function<'a>>> {
        let is_kernel = self.0.advance() == ".entry";
        let mut function = Function {
            is_kernel,
            results: self.parameters()?,
            name: self.word()?,
            parameters: self.parameters()?,
            ..<_>::default()
        };
        loop {
            match self.0.advance() {
                ";" => return Some(None),
                "{" => break,
                ".maxntid" | ".reqntid" => {
                    let extents = self.separated(Self::number::<u64>)?;
                    function.max_threads = Some(extents.into_iter().fold(1, u64::saturating_mul));
                }
                ".pragma" => self.skip_past(";")?,
                "" => return None,
                _ => {}
            }
        }
        let mut depth = 1usize;
        while depth > 0 {
            let (first, body) = (self.0.token, &mut function.body);
            if self.0.eat("{") {
                depth += 1;
                body.push(Statement::Open);
            } else if self.0.eat("}") {
                depth -= 1;
                body.extend((depth > 0).then_some(Statement::Close));
            } else if first.is_empty() {
                return None;
            } else if self.or_skip(|parser| parser.statement(body)).is_none() {
                body.push(Statement::Unreadable(first));
            }
        }
        Some(Some(function))
    }

    fn parameters(&mut self) -> Option<Vec<Variable<'a>>> {
        if !self.0.eat("(") || self.0.eat(")") {
            return Some(Vec::new());
        }
        let parameters =
            self.separated(|parser| parser.qualifiers().and_then(|of| parser.declarator(&of)))?;
        self.0.eat(")").then_some(parameters)
    }

    fn statement(&mut self, body: &mut Vec<Statement<'a>>) -> Option<()> {
        let statement = match self.0.token {
            ";" | ".pragma" | ".callprototype" | ".calltargets" => return self.skip_past(";"),
            ".loc" => self.location()?,
            ".branchtargets" => {
                self.0.advance();
                Statement::Targets(self.operands()?)
            }
            directive if directive.starts_with('.') => {
                body.extend(self.declaration()?.into_iter().map(Statement::Declare));
                return Some(());
            }
            _ => {
                let guard = if self.0.eat("@") {
                    Some(self.operand(0)?)
                } else {
                    None
                };
                match self.word()? {
                    label if self.0.eat(":") => Statement::Label(label),
                    opcode => Statement::Instruction {
                        guard,
                        opcode,
                        operands: self.operands()?,
                    },
                }
            }
        };
        body.push(statement);
        Some(())
    }

    fn location(&mut self) -> Option<Statement<'a>> {
        self.0.advance();
        let (at, mut inlined_at) = (self.position()?, None);
        while self.0.eat(",") {
            match self.word()? {
                "inlined_at" => inlined_at = Some(self.position()?),
                _ => drop(self.operand(0)?),
            }
        }
        Some(Statement::Location { at, inlined_at })
    }

    fn position(&mut self) -> Option<Position> {
        Some([self.number()?, self.number()?, self.number()?])
    }

    fn declaration(&mut self) -> Option<Vec<Variable<'a>>> {
        let shared = self.qualifiers()?;
        let variables = self.separated(|parser| parser.declarator(&shared))?;
        self.0.eat(";").then_some(variables)
    }

    /// A variable of one element, with no name.
    fn qualifiers(&mut self) -> Option<Variable<'a>> {
        let (mut space, mut element, mut alignment, mut managed) = (None, None, None, false);
        while self.0.token.starts_with('.') {
            for word in self.0.advance().split('.').skip(1) {
                match word {
                    "align" => alignment = alignment.or(Some(self.number()?)),
                    "attribute" => {
                        managed = self.0.eat("(") && self.0.eat(".managed") && self.0.eat(")")
                    }
                    "ptr" => {}
                    _ if Space::named(word).is_some() => space = space.or(Space::named(word)),
                    _ => element = Some(Type::named(word)?),
                }
            }
        }
        let (space, element) = (space?, element?);
        let alignment = Some(alignment.unwrap_or(element.bytes()))
            .filter(|bytes| (1..=MAX_BYTES).contains(bytes))?;
        let (bytes, initial) = (element.bytes(), Vec::new());
        Some(Variable {
            name: "",
            space,
            element,
            bytes,
            alignment,
            managed,
            numbered: false,
            initial,
        })
    }

    fn declarator(&mut self, shared: &Variable<'a>) -> Option<Variable<'a>> {
        let mut variable = Variable {
            name: self.word()?,
            initial: Vec::new(),
            ..*shared
        };
        if self.0.eat("<") {
            self.number::<u64>()?;
            variable.numbered = self.0.eat(">");
        }
        while self.0.eat("[") {
            let count = if self.0.token == "]" {
                0
            } else {
                self.number()?
            };
            variable.bytes = variable
                .bytes
                .checked_mul(count)
                .filter(|&bytes| bytes <= MAX_BYTES)?;
            self.0.eat("]").then_some(())?;
        }
        if self.0.eat("=") {
            variable.initial = match self.operand(0)? {
                Operand::List(values) => values,
                value => vec![value],
            };
        }
        Some(variable)
    }

    fn operands(&mut self) -> Option<Vec<Operand<'a>>> {
        let operands = if self.0.token == ";" {
            Vec::new()
        } else {
            self.separated(|parser| parser.operand(0))?
        };
        self.0.eat(";").then_some(operands)
    }

    fn operand(&mut self, depth: usize) -> Option<Operand<'a>> {
        let inner = |parser: &mut Self| {
            if depth < MAX_NESTING {
                parser.operand(depth + 1)
            } else {
                None
            }
        };
        let first = match self.0.advance() {
            "!" => Operand::Not(self.word()?),
            "-" => match inner(self)? {
                Operand::Integer(value) => Operand::Integer(value.wrapping_neg()),
                Operand::Double(bits) => Operand::Double(bits ^ 1 << 63),
                _ => return None,
            },
            "[" => Operand::Address(inner(self).filter(|_| self.0.eat("]"))?.into()),
            open @ ("{" | "(") => {
                let close = if open == "{" { "}" } else { ")" };
                let items = if self.0.token == close {
                    Vec::new()
                } else {
                    self.separated(inner)?
                };
                self.0.eat(close).then_some(Operand::List(items))?
            }
            "generic" if self.0.eat("(") => {
                let name = self.word().filter(|_| self.0.eat(")"))?;
                self.name_with_offset(name, inner)?
            }
            word if word.starts_with(|c: char| c.is_ascii_digit()) => literal(word)?,
            word if is_word(word) => self.name_with_offset(word, inner)?,
            _ => return None,
        };
        Some(if self.0.eat("|") {
            Operand::List(vec![first, inner(self)?])
        } else {
            first
        })
    }

    fn name_with_offset(
        &mut self,
        name: &'a str,
        operand: impl Fn(&mut Self) -> Option<Operand<'a>>,
    ) -> Option<Operand<'a>> {
        if !self.0.eat("+") && self.0.token != "-" {
            return Some(Operand::Name(name, 0));
        }
        let Operand::Integer(offset) = operand(self)? else {
            return None;
        };
        Some(Operand::Name(name, offset as i64))
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.0.eat(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn word(&mut self) -> Option<&'a str> {
        Some(self.0.advance()).filter(|token| is_word(token))
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.0.advance().parse().ok()
    }

    /// On failure, goes on after the statement's semicolon.
    fn or_skip<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.0;
        read(self).or_else(|| {
            self.0 = start;
            self.skip_past(";").and(None)
        })
    }

    fn skip_past(&mut self, end: &str) -> Option<()> {
        std::iter::repeat_with(|| self.0.advance())
            .take_while(|token| !token.is_empty())
            .any(|token| token == end)
            .then_some(())
    }
}

fn literal(word: &str) -> Option<Operand<'static>> {
    let whole = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    match word.as_bytes() {
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&word[2..], 16)
            .ok()
            .map(Operand::Single),
        [b'0', b'd' | b'D', ..] => whole(&word[2..], 16).map(Operand::Double),
        [b'0', b'x' | b'X', ..] => whole(&word[2..], 16).map(Operand::Integer),
        [b'0', b'b' | b'B', ..] => whole(&word[2..], 2).map(Operand::Integer),
        _ if word.contains(['.', 'e', 'E']) => {
            word.parse().ok().map(f64::to_bits).map(Operand::Double)
        }
        [b'0', ..] => whole(word, 8).map(Operand::Integer),
        _ => whole(word, 10).map(Operand::Integer),
    }
}
