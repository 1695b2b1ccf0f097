//! Where one toolkit's programs come from: its compiler, or a bundle.

use std::path::{Path, PathBuf};

use super::prebuilt::{self, BundledToolkit};
use super::{Build, Builder, Diagnostics, Linkage, Program, Request, libraries};
use crate::model::case::{Library, Requires};
use crate::model::platform::Version;
use crate::model::skip::Skip;
use crate::sys::error::{Error, Result};
use crate::sys::{files, format, loader, process, text};

/// What programs are built for where no card says otherwise.
pub const DEFAULT_CAPABILITY: Version = Version::new(9, 0);

pub enum Programs {
    Compiled(Box<Builder>),
    Bundled { folder: PathBuf, toolkit: BundledToolkit, architectures: Vec<String> },
}

impl Programs {
    pub fn missing() -> Error {
        Error::machine(
            "there is no toolkit to compile with; `cudafault toolkit install` installs one",
        )
    }

    pub fn version(&self) -> Version {
        match self {
            Self::Compiled(builder) => builder.toolkit.version,
            Self::Bundled { toolkit, .. } => toolkit.version,
        }
    }

    pub fn nvcc_build(&self) -> &str {
        match self {
            Self::Compiled(builder) => &builder.toolkit.build,
            Self::Bundled { toolkit, .. } => &toolkit.nvcc,
        }
    }

    /// The toolkit's root, or its stand-in within a bundle.
    pub fn root(&self) -> &Path {
        match self {
            Self::Compiled(builder) => &builder.toolkit.root,
            Self::Bundled { folder, .. } => folder,
        }
    }

    /// Holds the runtime that the programs load.
    pub fn lib(&self) -> PathBuf {
        match self {
            Self::Compiled(builder) => builder.toolkit.lib.clone(),
            Self::Bundled { folder, .. } => folder.join("lib"),
        }
    }

    pub fn stub_driver(&self) -> Option<PathBuf> {
        Some(self.lib().join("stubs/libcuda.so")).filter(|stub| stub.is_file())
    }

    pub fn sanitizer(&self) -> Option<PathBuf> {
        let own = Some(self.root().join("bin/compute-sanitizer")).filter(|tool| tool.is_file());
        own.or_else(|| process::find_on_path("compute-sanitizer"))
    }

    /// The file that programs which use `library` load, if they can be built at all.
    pub fn soname(&self, library: Library) -> Option<String> {
        match self {
            Self::Compiled(builder) => {
                let (toolkit, interface) = (&builder.toolkit, libraries::of_library(library));
                let file = toolkit.library(interface.link_name)?;
                loader::soname(&file).filter(|_| toolkit.has_header(interface.header))
            }
            Self::Bundled { toolkit, .. } => toolkit.libraries.get(&library).cloned(),
        }
    }

    /// The target for a card, or for none.
    pub fn arch(&self, capability: Option<Version>) -> Result<String> {
        let arch = capability.unwrap_or(DEFAULT_CAPABILITY).sm();
        let Self::Bundled { architectures, .. } = self else { return Ok(arch) };
        let held = architectures.iter().find(|held| capability.is_none() || **held == arch);
        held.cloned().ok_or_else(|| {
            let held = architectures.join(", ");
            Error::machine(format!("this card is {arch}, but the bundle was built for {held}; make one with --arch {arch}"))
        })
    }

    pub fn get(&self, request: &Request) -> Result<Build<Program>> {
        let folder = match self {
            Self::Compiled(builder) => return builder.build(request),
            Self::Bundled { folder, .. } => prebuilt::program_folder(folder, request),
        };
        let path = folder.join("program");
        if path.is_file() {
            let file = folder.join(prebuilt::LINKAGE);
            let read = || format::parse_json(&file, &files::read(&file, files::MIB)?);
            let linkage = if file.exists() { read()? } else { Linkage::default() };
            return Ok(Build::Made(Program { path, linkage }));
        }
        let diagnostics = files::read(&folder.join("diagnostics"), files::MIB)?;
        Ok(Build::Failed(Diagnostics(text::decode_lossy(&diagnostics))))
    }

    /// Why this toolkit cannot build such a program for this compute capability, if it cannot.
    pub fn cannot_build(&self, requires: &Requires, capability: Option<Version>) -> Option<Skip> {
        if let Some(range) =
            requires.toolkit.as_ref().filter(|range| !range.contains(self.version()))
        {
            return Some(Skip::Toolkit(range.clone()));
        }
        if let Some(range) = requires.unmet_capability(capability) {
            return Some(Skip::Capability(range));
        }
        let missing = requires.libraries.iter().find(|library| self.soname(**library).is_none())?;
        let interface = libraries::of_library(*missing);
        Some(Skip::DevelopmentFiles { header: interface.header, link_name: interface.link_name })
    }
}
