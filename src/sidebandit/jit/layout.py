from sidebandit.jit.binding import Bundle as Bundle, Layout as Layout, layout_of as layout_of
