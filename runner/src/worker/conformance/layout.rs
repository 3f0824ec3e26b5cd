//! Turns the layout of a Rust struct into assertions about a C++ struct.

/// The size of a struct, and the places of its fields.
pub struct StructLayout {
    pub size: usize,
    pub fields: Vec<FieldLayout>,
}

/// The place of one field of a struct.
pub struct FieldLayout {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

impl StructLayout {
    /// C++ that compiles only if the struct `name` has this layout, with fields of the same names.
    pub fn static_asserts(&self, name: &str) -> String {
        let mut text = format!("static_assert(sizeof({name}) == {});\n", self.size);
        for field in &self.fields {
            let member = field.name;
            text += &format!(
                "static_assert(offsetof({name}, {member}) == {});\n",
                field.offset
            );
            text += &format!(
                "static_assert(sizeof({name}::{member}) == {});\n",
                field.size
            );
        }
        text
    }
}

/// The size of the field that `select` picks.
pub fn size_of_field<Struct, Field>(_select: fn(&Struct) -> &Field) -> usize {
    size_of::<Field>()
}

/// The [`StructLayout`] of `Type { field, ... }`. It compiles only if every field is listed.
macro_rules! layout_of {
    ($type:ident { $($field:ident),* }) => {{
        use $crate::worker::conformance::layout::{FieldLayout, StructLayout, size_of_field};

        let _lists_every_field = |$type { $($field: _),* }: $type| ();
        StructLayout {
            size: size_of::<$type>(),
            fields: vec![$(FieldLayout {
                name: stringify!($field),
                offset: std::mem::offset_of!($type, $field),
                size: size_of_field(|value: &$type| &value.$field),
            }),*],
        }
    }};
}

pub(crate) use layout_of;
