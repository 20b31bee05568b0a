//! The GPUs that the operating system shows, found without loading any vendor's library.

/// The makers of virtual displays, which compute nothing: Red Hat's two, VMware, Oracle and QEMU.
const VIRTUAL: [u32; 5] = [0x1af4, 0x1b36, 0x15ad, 0x80ee, 0x1234];

/// The PCI vendor id of each GPU that a driver could compute on.
pub fn vendors() -> Vec<u32> {
    let mut vendors = system::vendors();
    vendors.retain(|vendor| !VIRTUAL.contains(vendor));
    vendors
}

#[cfg(unix)]
mod system {
    use std::{fs, path::Path};

    /// WSL shows every GPU of Windows as one device of Microsoft's.
    const MICROSOFT: u32 = 0x1414;

    pub fn vendors() -> Vec<u32> {
        vendors_in(Path::new("/sys/class"))
    }

    /// Only a GPU that can run programs has a render node. A server's display chip has none.
    fn vendors_in(classes: &Path) -> Vec<u32> {
        let nodes = fs::read_dir(classes.join("drm")).into_iter().flatten().flatten();
        let nodes = nodes.filter(|node| node.file_name().as_encoded_bytes().starts_with(b"render"));
        let vendors = nodes.filter_map(|node| {
            // One that is part of a system on a chip is in the device tree, and has no vendor id.
            let Ok(id) = fs::read_to_string(node.path().join("device/vendor")) else {
                return node.path().join("device/of_node").exists().then_some(0);
            };
            u32::from_str_radix(id.trim().strip_prefix("0x")?, 16).ok()
        });
        vendors.chain(classes.join("misc/dxg").exists().then_some(MICROSOFT)).collect()
    }

    #[test]
    fn only_render_nodes_of_real_devices_count() {
        let tree = tempfile::tempdir().unwrap();
        assert_eq!(vendors_in(tree.path()), [0u32; 0]);
        for (node, vendor) in
            [("card0", "0x1a03\n"), ("renderD128", "0x8086\n"), ("renderD129", "")]
        {
            let device = tree.path().join("drm").join(node).join("device");
            fs::create_dir_all(&device).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
        }
        assert_eq!(vendors_in(tree.path()), [0x8086]);
        fs::create_dir_all(tree.path().join("misc/dxg")).unwrap();
        assert_eq!(vendors_in(tree.path()), [0x8086, MICROSOFT]);
        fs::create_dir_all(tree.path().join("drm/renderD130/device/of_node")).unwrap();
        assert!(vendors_in(tree.path()).contains(&0));
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::{CStr, c_char};

    const DISPLAY_CLASS: &CStr = c"{4d36e968-e325-11ce-bfc1-08002be10318}";
    /// `CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT`.
    const PRESENT_IN_CLASS: u32 = 0x200 | 0x100;

    pub fn vendors() -> Vec<u32> {
        display_adapters().map_or(Vec::new(), |ids| super::pci_vendors(&ids))
    }

    /// Their device ids. The library is loaded here, so that other programs need not pay for it.
    fn display_adapters() -> Option<String> {
        type List = unsafe extern "system" fn(*const c_char, *mut u8, u32, u32) -> u32;
        let mut ids = vec![0; 16 << 10];
        // SAFETY: the library is the system's, the type is the function's, and it is given the size.
        let status = unsafe {
            let library = falx_hal::library::load("cfgmgr32.dll", None).ok()?;
            let list = library.get::<List>(b"CM_Get_Device_ID_ListA\0").ok()?;
            list(DISPLAY_CLASS.as_ptr(), ids.as_mut_ptr(), ids.len() as u32, PRESENT_IN_CLASS)
        };
        (status == 0).then(|| String::from_utf8_lossy(&ids).into_owned())
    }
}

/// The vendors in a list of Windows' device ids, each of which ends with a zero.
#[cfg(any(windows, test))]
fn pci_vendors(ids: &str) -> Vec<u32> {
    let vendor = |id: &str| u32::from_str_radix(id.strip_prefix(r"PCI\VEN_")?.get(..4)?, 16).ok();
    ids.split('\0').filter_map(vendor).collect()
}

#[test]
fn only_display_adapters_on_the_bus_count() {
    let ids = "ROOT\\BASICDISPLAY\\0000\0PCI\\VEN_10DE&DEV_2330\\4&1\0PCI\\VEN_\0\0";
    assert_eq!(pci_vendors(ids), [0x10de]);
}
