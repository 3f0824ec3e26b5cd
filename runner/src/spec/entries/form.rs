//! Decides how the runner calls an entry point, from its signature and its `memory`.

use super::cpp_signature::HOST_QUALIFIER;
use super::entry_point::Form;
use super::signature::{ParameterType, Signature};
use crate::document::SpannedError;
use crate::spec::entry_keys::{Entry, Memory};
use crate::spec::language::{Language, SignatureSyntax};

/// The form of `entry`, whose function has this `signature`.
pub fn form_of(
    entry: &Entry,
    signature: &Signature,
    language: Language,
) -> Result<Form, SpannedError> {
    let form = match language.syntax() {
        SignatureSyntax::Python if signature.takes(|kind| kind == ParameterType::Tensor) => {
            Form::Tensors
        }
        SignatureSyntax::Python => Form::Numpy,
        SignatureSyntax::Cpp => cpp_form(entry, signature, language)?,
    };
    if let Some(memory) = &entry.memory
        && (memory.value == Memory::Device) != form.on_device()
    {
        let error = memory.error(where_arrays_are(form));
        return Err(error.help("remove `memory`, or change the signature or the file"));
    }
    Ok(form)
}

fn cpp_form(
    entry: &Entry,
    signature: &Signature,
    language: Language,
) -> Result<Form, SpannedError> {
    let is_cuda = language.takes_device_pointers();
    if !is_cuda && (signature.is_kernel || signature.declaration.contains(HOST_QUALIFIER)) {
        let error = entry
            .signature
            .error("only CUDA has `__global__` and `__host__`");
        return Err(error.help("remove that word, or use a `.cu` file"));
    }

    let takes_vectors = signature.takes(|kind| matches!(kind, ParameterType::Vector(_)));
    let takes_pointers = signature.takes(|kind| matches!(kind, ParameterType::Pointer { .. }));
    let asks_for_host = entry.memory.as_deref() == Some(&Memory::Host);
    match signature.returns {
        ParameterType::Void if signature.is_kernel && !takes_vectors => Ok(Form::Kernel),
        ParameterType::Vector(_) | ParameterType::Scalar(_)
            if !signature.is_kernel && !takes_pointers =>
        {
            Ok(Form::Vectors)
        }
        ParameterType::Void | ParameterType::Scalar(_)
            if !signature.is_kernel && !takes_vectors =>
        {
            if is_cuda && !asks_for_host {
                Ok(Form::DevicePointers)
            } else {
                Ok(Form::HostPointers)
            }
        }
        _ => {
            let help = "take and return `std::vector`s; or take pointers, and return `void` or a \
                        number. An `adapter` can call a function of any other form";
            let error = entry
                .signature
                .error("the runner cannot call a function of this form");
            Err(error.help(help))
        }
    }
}

fn where_arrays_are(form: Form) -> &'static str {
    match form {
        Form::Vectors => "a function that takes no pointers gets its arrays on the host",
        Form::HostPointers => "only a `.cu` file can take pointers to the device",
        Form::DevicePointers | Form::Kernel => "a kernel gets its arrays on the device",
        Form::Numpy => "arrays are on the host unless they are annotated as `torch.Tensor`",
        Form::Tensors => "tensors are on the device",
    }
}
