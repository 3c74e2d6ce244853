from sidebandit.report.status import illustrated as illustrated
