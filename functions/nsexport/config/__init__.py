from nsexport.config.aws import Aws
from nsexport.config.document import parse_config
from nsexport.config.export import Export
from nsexport.config.feed import Feed
from nsexport.config.file import load_config
from nsexport.config.jobs import Jobs
from nsexport.config.listener import Listener
from nsexport.config.netsuite import NetSuite
from nsexport.config.root import Config
from nsexport.config.sync import Sync

__all__ = ["Aws", "Config", "Export", "Feed", "Jobs", "Listener", "NetSuite", "Sync", "load_config", "parse_config"]
