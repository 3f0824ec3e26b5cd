//! Holds `glue/call.cpp` to the worker's side of its C interface.

use std::path::Path;
use std::{fs, slice};

use super::compile;
use super::layout::layout_of;
use crate::array::ElementType;
use crate::spec::LaunchGeometry;
use crate::worker::arena::GUARD_BYTES;
use crate::worker::child::library::{RawReply, SubmissionLibrary};
use crate::worker::protocol::{CallParameter, Reply};

/// Assertions that C++ gives each element type the size that Rust does, under each of its names.
/// The 16-bit floating-point types are left out, since they need CUDA's headers.
fn element_size_asserts() -> String {
    let mut text = String::new();
    for element in ElementType::ALL {
        if matches!(element, ElementType::F16 | ElementType::Bf16) {
            continue;
        }
        for name in element.c_names() {
            text += &format!("static_assert(sizeof({name}) == {});\n", element.size());
        }
    }
    text
}

/// Builds the glue around the example, with assertions of all that it must agree on with Rust.
fn load_example(folder: &Path) -> SubmissionLibrary {
    let instances = include_str!("../../../glue/instances.h");
    fs::write(folder.join("runner_instances.h"), instances).unwrap();
    let entry = include_str!("example_entry.h");
    fs::write(folder.join("runner_entry.h"), entry).unwrap();

    let geometry = layout_of!(LaunchGeometry {
        grid,
        block,
        shared_bytes
    });
    let source = [
        include_str!("../../../glue/call.cpp"),
        &RawReply::layout().static_asserts("RunnerReply"),
        &geometry.static_asserts("RunnerGeometry"),
        &element_size_asserts(),
        &format!("static_assert(runner_guard_bytes == {GUARD_BYTES});\n"),
    ];
    let path = compile::shared_library(folder, "glue", &source.concat(), &[]);
    SubmissionLibrary::load(&path, None).unwrap()
}

fn call_scale(library: &mut SubmissionLibrary, input: [f32; 3], factor: i32) -> Reply {
    let parameter = |element, shape: &[usize]| CallParameter {
        name: String::new(),
        element,
        shape: shape.to_vec(),
        by_value: shape.is_empty(),
        offset: 0,
    };
    let arguments = [
        parameter(ElementType::F32, &[input.len()]),
        parameter(ElementType::I32, &[]),
    ];
    let Reply::Prepared { addresses } = library.prepare(0, None, &arguments, &[]) else {
        panic!("the glue did not prepare the call");
    };
    // SAFETY: the glue has made room for arguments of these types, in this process.
    unsafe {
        (addresses[0] as *mut [f32; 3]).write(input);
        (addresses[1] as *mut i32).write(factor);
    }
    library.warm_up();
    library.call().into_reply(7, None)
}

#[test]
fn the_glue_has_the_layouts_and_the_functions_that_the_worker_expects() {
    let folder = tempfile::tempdir().unwrap();
    let mut library = load_example(folder.path());

    let Reply::Returned(returned) = call_scale(&mut library, [1.0, 2.0, 3.0], 5) else {
        panic!("the call did not return");
    };
    let result = returned.arrays[0];
    // SAFETY: the glue keeps the returned vector until the next call is prepared.
    let values = unsafe { slice::from_raw_parts(result.address as *const f32, result.count) };
    assert_eq!(values, [5.0, 10.0, 15.0]);

    let Reply::Threw(exception) = call_scale(&mut library, [0.0; 3], 0) else {
        panic!("the call did not throw");
    };
    assert_eq!(exception, "std::invalid_argument: the factor is zero");
}
