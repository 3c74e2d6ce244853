from sidebandit.jit.internals import _RecordPointer as RecordPointer
