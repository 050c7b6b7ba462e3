//! WASI calls, declared by hand because the target has no WASI. Each try at the machine returns how it went, in words.

use self::sockets::wasi::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use self::sockets::wasi::sockets::{instance_network, tcp_create_socket};

pub const STDOUT: u32 = 1;
pub const STDERR: u32 = 2;
const MONOTONIC_CLOCK: u32 = 1;
const RIGHT_TO_READ: u64 = 2;

mod sockets {
    wit_bindgen::generate!({ path: "wit", world: "connect" });
}

/// WASI's `iovec`.
#[repr(C)]
struct Buffer(*const u8, usize);

// SAFETY: These are the signatures of WASI preview 1. Every pointer below is to a live local of the size that it takes.
#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    safe fn proc_exit(code: u32) -> !;
    safe fn clock_time_get(clock: u32, precision: u64, time: &mut u64) -> u32;
    safe fn poll_oneoff(subscription: &[u64; 6], event: &mut [u64; 4], count: usize, events: &mut usize) -> u32;
    safe fn environ_sizes_get(count: &mut usize, bytes: &mut usize) -> u32;
    fn environ_get(pointers: *mut *mut u8, bytes: *mut u8) -> u32;
    fn fd_write(file: u32, buffer: &Buffer, count: usize, written: &mut usize) -> u32;
    fn path_open(
        folder: u32,
        lookup_flags: u32,
        path: *const u8,
        path_length: usize,
        open_flags: u32,
        rights: u64,
        inherited_rights: u64,
        file_flags: u32,
        file: &mut u32,
    ) -> u32;
}

pub fn exit(code: u32) -> ! {
    proc_exit(code)
}

pub fn nanoseconds() -> u64 {
    let mut time = 0;
    clock_time_get(MONOTONIC_CLOCK, 0, &mut time);
    time
}

pub fn sleep(seconds: u64) {
    poll_oneoff(&[0, 0, MONOTONIC_CLOCK.into(), seconds * 1_000_000_000, 0, 0], &mut [0; 4], 1, &mut 0);
}

pub fn write(file: u32, text: &str) {
    // SAFETY: The buffer is the text.
    unsafe { fd_write(file, &Buffer(text.as_ptr(), text.len()), 1, &mut 0) };
}

/// Looks for an absolute path's file under each folder that the host may have opened, whichever ancestor that is.
pub fn read_file(path: &str) -> &'static str {
    let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    let opens = |path: &str, folder| {
        // SAFETY: The pointer and the length are the path's.
        unsafe { path_open(folder, 0, path.as_ptr(), path.len(), 0, RIGHT_TO_READ, 0, 0, &mut 0) == 0 }
    };
    let opened = tails.chain([path]).any(|path| (0..16).any(|folder| opens(path, folder)));
    if opened { "the file opened" } else { "the file is out of reach" }
}

pub fn variable(name: &str) -> &'static str {
    let (mut count, mut size) = (0, 0);
    environ_sizes_get(&mut count, &mut size);
    let (mut pointers, mut bytes) = (vec![std::ptr::null_mut(); count], vec![0; size]);
    // SAFETY: Both have the sizes that the host asked for.
    unsafe { environ_get(pointers.as_mut_ptr(), bytes.as_mut_ptr()) };
    let found = bytes.split(|byte| *byte == 0).any(|entry| entry.starts_with(name.as_bytes()));
    if found { "the variable is set" } else { "the variable is out of reach" }
}

/// Begins a connection to a port on loopback.
pub fn connect(port: u16) -> String {
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let socket = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4);
    match socket.and_then(|socket| socket.start_connect(&instance_network::instance_network(), address)) {
        Ok(()) => "the connection began".to_owned(),
        Err(error) => format!("the listener is out of reach: {}", error.name()),
    }
}
