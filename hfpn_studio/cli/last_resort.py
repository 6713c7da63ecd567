"""Ends the process after a signal even while a library keeps Python's lock, as libSBML does for seconds on end.

No Python can run then, on any thread, so this thread runs a few lines of machine code. It needs POSIX.
"""

import signal
import socket
from collections.abc import Iterable
from ctypes import CFUNCTYPE, byref, c_bool, c_char_p, c_int32, c_uint64, c_void_p
from threading import Thread

called_off = c_bool(False)  # set by whoever will end the process, but has something to finish first

_SIGNATURE = CFUNCTYPE(None, c_int32, c_int32, c_uint64, c_int32, c_void_p, c_char_p, c_uint64)
_WATCH = """
declare i64 @recv(i32, ptr, i64, i32)
declare i64 @write(i32, ptr, i64)
declare i32 @usleep(i32)
declare void @_exit(i32)

define void @watch(i32 %socket, i32 %peek, i64 %signals, i32 %delay, ptr %called_off, ptr %message, i64 %length) {
  %cell = alloca i8
  br label %listen
listen:
  store i8 0, ptr %cell
  call i64 @recv(i32 %socket, ptr %cell, i64 1, i32 %peek)
  %byte = load i8, ptr %cell
  %number = zext i8 %byte to i64
  %shifted = lshr i64 %signals, %number
  %is_ours = trunc i64 %shifted to i1
  br i1 %is_ours, label %wait, label %again
again:
  call i32 @usleep(i32 10000)
  br label %listen
wait:
  call i32 @usleep(i32 %delay)
  %flag = load volatile i8, ptr %called_off
  %is_off = trunc i8 %flag to i1
  br i1 %is_off, label %stand_down, label %end
stand_down:
  ret void
end:
  call i64 @write(i32 2, ptr %message, i64 %length)
  call void @_exit(i32 1)
  unreachable
}
"""


def stand_by(listening: int, signals: Iterable[int], seconds: float, message: bytes) -> None:
    """So many seconds after one of the signals' numbers is the next byte on the socket, end with status 1."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_WATCH), machine)
    engine.finalize_object()
    watch = _SIGNATURE(engine.get_function_address("watch"))
    engine.detach()  # the thread is still in its code while Python tidies up
    mask = sum(1 << number for number in signals)

    def run() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # a second one would cut the wait short
        watch(listening, socket.MSG_PEEK, mask, int(seconds * 1e6), byref(called_off), message, len(message))

    Thread(target=run, name="hfpn-last-resort", daemon=True).start()
