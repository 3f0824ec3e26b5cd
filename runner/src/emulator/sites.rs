//! Lines of the submission's own source, and its own names.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::ptx::Position;
use crate::lines::Place;

/// Where an instruction came from.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// The innermost line of the submission's, through inlined calls.
    pub place: Option<Place>,
    /// The instruction was written on that line, not inlined there from a library.
    pub is_own: bool,
}

/// The default is an unknown site.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SiteId(pub u32);

pub struct Sites(IndexSet<Site>);

impl Default for Sites {
    fn default() -> Self {
        Self([Site::default()].into())
    }
}

impl std::ops::Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.0[id.0 as usize]
    }
}

/// Follows the `.loc` directives of one function.
pub struct Locator<'a> {
    files: &'a HashMap<u32, &'a str>,
    sites: &'a mut Sites,
    latest: HashMap<Position, Option<Place>>,
    current: SiteId,
}

impl<'a> Locator<'a> {
    pub fn new(files: &'a HashMap<u32, &'a str>, sites: &'a mut Sites) -> Self {
        Self {
            files,
            sites,
            latest: HashMap::new(),
            current: SiteId::default(),
        }
    }

    /// The site, and its `is_own`.
    pub fn site(&mut self, at: Position, inlined_at: Option<Position>) -> (SiteId, bool) {
        // Line 0 marks code that the compiler moved or merged, which is best counted with the line before.
        if at[1] > 0 {
            let own = |[file, line, _]: Position| Place::own(self.files.get(&file)?, line);
            let around = || {
                inlined_at.and_then(|call| own(call).or_else(|| self.latest.get(&call)?.clone()))
            };
            let site = Site {
                place: own(at).or_else(around),
                is_own: own(at).is_some(),
            };
            self.latest.insert(at, site.place.clone());
            self.current = SiteId(self.sites.0.insert_full(site).0 as u32);
        }
        (self.current, self.sites[self.current].is_own)
    }
}

/// A kernel's or a variable's name as its source has it, without scopes, template arguments or parameters.
pub fn readable(symbol: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"));
    let (mut depth, mut outside) = (0, String::new());
    for character in demangled
        .and_then(|symbol| symbol.demangle().ok())
        .as_deref()
        .unwrap_or(symbol)
        .chars()
    {
        match character {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth -= 1,
            _ if depth == 0 => outside.push(character),
            _ => {}
        }
    }
    outside
        .rsplit([':', ' '])
        .find(|word| !word.is_empty())
        .unwrap_or(symbol)
        .into()
}
