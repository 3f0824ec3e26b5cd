//! Holds `glue/python/` to the protocol, to the element types and to the driver's constants.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use cudarc::driver::sys;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::array::ElementType;
use crate::build::Watcher;
use crate::gpu::mailbox::{Flag, Mailbox};
use crate::sandbox::LateFilter;
use crate::worker::connection::Connection;
use crate::worker::protocol::{CallParameter, Reply, Request};

const SUBMISSION: &str = "\
import runner_driver, socket
def identity(values): return values
def nothing(values): pass
def failing(values): raise runner_driver.DriverError(700, 'bad address')
def connecting(values): socket.socket(socket.AF_UNIX).connect('service')
def importing(values): import example_absent
";

const CALL: Request = Request::Call {
    token: 7,
    is_handed_over: false,
};

/// The glue as a build lays it out, with the scripts of these tests beside it.
const FILES: [(&str, &str); 10] = [
    (
        "runner_worker.py",
        include_str!("../../../glue/python/runner_worker.py"),
    ),
    (
        "runner_arrays.py",
        include_str!("../../../glue/python/runner_arrays.py"),
    ),
    (
        "runner_driver.py",
        include_str!("../../../glue/python/runner_driver.py"),
    ),
    (
        "runner_mailbox.py",
        include_str!("../../../glue/python/runner_mailbox.py"),
    ),
    (
        "runner_renames.py",
        include_str!("../../../glue/python/runner_renames.py"),
    ),
    (
        "runner_sampler.py",
        include_str!("../../../glue/python/runner_sampler.py"),
    ),
    (
        "runner_seccomp.py",
        include_str!("../../../glue/python/runner_seccomp.py"),
    ),
    ("runner_gate.ptx", include_str!("../../../glue/gate.ptx")),
    ("mocked_worker.py", include_str!("mocked_worker.py")),
    ("python_constants.py", include_str!("python_constants.py")),
];

/// A command that runs one of `FILES`, which are put into `folder`, in the submission's folder.
fn python(folder: &Path, script: &str) -> Command {
    let glue = folder.join("glue");
    let sources = folder.join("src");
    fs::create_dir(&glue).unwrap();
    fs::create_dir(&sources).unwrap();
    for (name, text) in FILES {
        fs::write(glue.join(name), text).unwrap();
    }
    fs::write(sources.join("solution.py"), SUBMISSION).unwrap();

    let mut command = Command::new("python3");
    command.arg(glue.join(script)).current_dir(sources);
    // SAFETY: between fork and exec this makes one system call. A filter needs it, as in the sandbox.
    unsafe { command.pre_exec(|| Ok(rustix::thread::set_no_new_privs(true)?)) };
    command
}

/// A Python worker that has claimed a mock GPU.
struct MockedWorker {
    connection: Connection,
    /// The names of the requests that it has been sent.
    requests: BTreeSet<String>,
    folder: TempDir,
}

impl MockedWorker {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let command = python(folder.path(), "mocked_worker.py");
        let mut worker = Self {
            connection: Connection::open(command.into()).unwrap(),
            requests: BTreeSet::new(),
            folder,
        };
        worker.expect_done(Request::ClaimGpu { needed_bytes: 0 });
        worker
    }

    fn ask(&mut self, request: Request) -> Reply {
        let names = json!(request).as_object().unwrap().clone();
        self.requests
            .extend(names.into_iter().map(|(name, _)| name));
        self.connection.ask_between_calls(&request).unwrap()
    }

    #[track_caller]
    fn expect(&mut self, request: Request, expected: Value) {
        assert_eq!(json!(self.ask(request)), expected);
    }

    #[track_caller]
    fn expect_done(&mut self, request: Request) {
        self.expect(request, json!("Done"));
    }
}

fn load(function: &str, parameters: usize) -> Request {
    Request::Load {
        path: "solution.py".into(),
        function: function.into(),
        parameters,
    }
}

fn prepare(results: usize) -> Request {
    let array = CallParameter {
        name: "values".into(),
        element: ElementType::F32,
        shape: vec![3],
        by_value: false,
        offset: 0,
    };
    Request::Prepare {
        number: 0,
        variant: 0,
        arguments: vec![array.clone()],
        returned: vec![array; results],
        geometry: None,
    }
}

/// The name of every request, from the list that serde gives when it meets an unknown one.
fn all_request_names() -> BTreeSet<String> {
    let error = serde_json::from_value::<Request>(json!("?")).unwrap_err();
    let message = error.to_string();
    let (_, list) = message.split_once("expected one of ").unwrap();
    let names = list
        .split(", ")
        .map(|name| name.trim_matches('`').to_owned());
    names.collect()
}

#[test]
fn the_python_worker_understands_every_request_that_a_script_can_get() {
    let mut worker = MockedWorker::start();
    let spans = || vec![0..16, 16..32];

    let handle = vec![0; sys::CU_IPC_HANDLE_SIZE as usize];
    let opened = json!({ "ArenaOpened": { "address": 0 } });
    worker.expect(Request::OpenArena { handle }, opened);
    let allocated = worker.ask(Request::AllocateArena { bytes: 4096 });
    assert!(matches!(
        allocated,
        Reply::ArenaAllocated { staging: 1.., .. }
    ));
    let separated = json!({ "ArraysSeparated": { "addresses": [0, 0] } });
    worker.expect(Request::SeparateArrays { spans: spans() }, separated);

    worker.expect_done(Request::ImportArrays {});
    let Reply::MailboxCreated { descriptor } = worker.ask(Request::CreateMailbox {}) else {
        panic!("there is no mailbox");
    };
    let path = worker.connection.process.path_of_descriptor(descriptor);
    let mailbox = Mailbox::open(&path).unwrap();
    mailbox.raise(Flag::Flushing);
    mailbox.raise(Flag::Delivered);
    worker.expect(Request::Rehearse {}, json!({ "Rehearsed": 0.0 }));
    assert!(mailbox.is_raised(Flag::Ready) && mailbox.is_raised(Flag::Done));

    worker.expect_done(Request::Watch {
        watcher: Watcher {
            library: "watcher.so".into(),
            cupti: "libcupti.so".into(),
        },
        submission: "solution.py".into(),
    });
    let filter = LateFilter::against_sockets().unwrap();
    worker.expect_done(Request::Confine { filter });
    worker.expect_done(load("nothing", 1));
    worker.expect_done(Request::Profile {});

    worker.expect(prepare(0), json!({ "Prepared": { "addresses": [0] } }));
    worker.expect_done(Request::Upload { spans: spans() });
    let returned =
        json!({ "token": 7, "arrays": [], "device_seconds": 0.0, "unchecked_error": null });
    worker.expect(CALL, json!({ "Returned": returned }));
    worker.expect_done(Request::Download { spans: spans() });
    worker.expect_done(Request::Unwatch {});

    let restored = vec![0..16, 16..32];
    worker.expect_done(Request::BeginSampling { restored });
    worker.expect(
        Request::Sample { count: 2 },
        json!({ "Sampled": [0.0, 0.0] }),
    );

    let unsent = &all_request_names() - &worker.requests;
    assert_eq!(
        Vec::from_iter(unsent),
        [
            "begin_handover",
            "emulate",
            "end_handover",
            "open_open_cl",
            "prepare_handovers",
            "run_main"
        ]
    );
}

#[test]
fn the_runner_understands_how_a_python_call_ends() {
    let returned = json!({
        "token": 7,
        "arrays": [{ "address": 2000, "count": 3 }],
        "device_seconds": null,
        "unchecked_error": null,
    });
    let raised = json!({
        "message": "ModuleNotFoundError: No module named 'example_absent'",
        "place": { "file": "solution.py", "line": 6 },
        "modules": ["example_absent", "runner_worker", "solution"],
        "missing": "example_absent",
        "invalid_source": false,
    });
    let table = [
        ("identity", json!({ "Returned": returned })),
        (
            "nothing",
            json!({ "WrongResultType": "the function returned None" }),
        ),
        (
            "failing",
            json!({ "DeviceFailed": { "code": 700, "text": "bad address" } }),
        ),
        ("importing", json!({ "Raised": raised })),
    ];

    let mut worker = MockedWorker::start();
    worker.expect_done(Request::ImportArrays {});
    for (function, expected) in table {
        worker.expect_done(load(function, 1));
        worker.expect(prepare(1), json!({ "Prepared": { "addresses": [1000] } }));
        worker.expect(CALL, expected);
    }
}

#[test]
fn a_python_worker_can_give_up_its_sockets() {
    let mut worker = MockedWorker::start();
    let _service = UnixListener::bind(worker.folder.path().join("src/service")).unwrap();
    worker.expect_done(Request::ImportArrays {});
    worker.expect_done(load("connecting", 1));
    worker.ask(prepare(0));
    assert!(matches!(worker.ask(CALL), Reply::Returned(_)));

    let filter = LateFilter::against_sockets().unwrap();
    worker.expect_done(Request::Confine { filter });
    assert!(matches!(worker.ask(CALL), Reply::Raised(_)));
}

#[test]
fn the_runner_understands_why_a_python_worker_cannot_begin() {
    let mut worker = MockedWorker::start();
    let needed_bytes = 3 << 29;
    let reason = "it has 0.0 GiB free, and the task needs 1.5 GiB";
    worker.expect(
        Request::ClaimGpu { needed_bytes },
        json!({ "Unable": reason }),
    );

    let missing = json!({ "reason": "importing the file does not define `absent`", "found": null });
    worker.expect(load("absent", 1), json!({ "MissingFunction": missing }));

    let different = json!({
        "reason": "`nothing` has other parameters: too many positional arguments",
        "found": "def nothing(values)",
    });
    worker.expect(load("nothing", 2), json!({ "MissingFunction": different }));
}

/// An element type's name in NumPy, and the `struct` code of the 64 bits that hold a scalar of it.
fn python_view_of(element: ElementType) -> [&'static str; 2] {
    match element {
        ElementType::I8 => ["int8", "l"],
        ElementType::U8 => ["uint8", "l"],
        ElementType::I16 => ["int16", "l"],
        ElementType::U16 => ["uint16", "l"],
        ElementType::I32 => ["int32", "l"],
        ElementType::U32 => ["uint32", "l"],
        ElementType::I64 => ["int64", "l"],
        ElementType::U64 => ["uint64", "L"],
        ElementType::F16 => ["float16", "d"],
        ElementType::Bf16 => ["bfloat16", "d"],
        ElementType::F32 => ["float32", "d"],
        ElementType::F64 => ["float64", "d"],
    }
}

#[test]
fn python_has_the_drivers_constants_and_knows_every_element_type() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = python(folder.path(), "python_constants.py");
    for element in ElementType::ALL {
        command.arg(json!(element).as_str().unwrap());
    }
    let printed: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();

    let l2_cache_size = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
    let lazy_peer_access = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    let constants = json!({
        "CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE": l2_cache_size as u32,
        "CU_EVENT_DEFAULT": sys::CUevent_flags::CU_EVENT_DEFAULT as u32,
        "CU_EVENT_DISABLE_TIMING": sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32,
        "CU_EVENT_WAIT_DEFAULT": sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT as u32,
        "CU_IPC_HANDLE_SIZE": sys::CU_IPC_HANDLE_SIZE,
        "CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS": lazy_peer_access as u32,
    });
    assert_eq!(printed["constants"], constants);
    assert_eq!(
        printed["elements"],
        json!(ElementType::ALL.map(python_view_of))
    );
}
