from sidebandit.tables.history import HistoryFile as HistoryFile  # TEMPORARY
