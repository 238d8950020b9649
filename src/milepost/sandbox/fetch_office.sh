# Unpacks LibreOffice's Debian packages, with those that they need and the system lacks, into ./root. It needs no privileges.
set -eu
command -v apt-get >/dev/null || { echo "This system has no apt-get." >&2; exit 1; }
mkdir -p apt/lists/partial apt/archives/partial root
# A part of LibreOffice that the system has would not be found from here.
awk -v RS= -v ORS='\n\n' '!/(Package|Source): libreoffice/' /var/lib/dpkg/status >apt/status
cat >apt/settings <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::State::lists "$PWD/apt/lists";
Dir::State::status "$PWD/apt/status";
Dir::Cache "$PWD/apt";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
END
[ ! -s certificates.pem ] || echo "Acquire::https::CaInfo \"$PWD/certificates.pem\";" >>apt/settings
apt-get -qq -c apt/settings update
# Before 24.8 it lacks XLOOKUP, FILTER and LET. Debian has a later one among its backports, on the same mirror.
offered=$(apt-cache -c apt/settings show --no-all-versions "$1" | sed -n 's/^Version: [0-9]*://p')
release=$(. /etc/os-release; echo "${VERSION_CODENAME:-}")
mirror=$(apt-get -c apt/settings indextargets --format '$(REPO_URI)' "Origin: Debian" "Codename: $release" | head -n 1)
if [ -n "$mirror" ] && dpkg --compare-versions "$offered" lt 24.8; then
  mkdir apt/sources
  cp /etc/apt/sources.list.d/* apt/sources/ 2>/dev/null || true
  grep -rqs "^[^#]*$release-backports" /etc/apt/sources.list apt/sources ||
    echo "deb $mirror $release-backports main" >apt/sources/backports.list
  echo "Dir::Etc::SourceParts \"$PWD/apt/sources\";" >apt/later
  if apt-get -qq -c apt/settings -c apt/later update --error-on=any; then
    cat apt/later >>apt/settings
    set -- --target-release "$release-backports" "$@"
  fi
fi
apt-get -qq -c apt/settings install --yes --download-only --no-install-recommends "$@"
printf '%s\0' apt/archives/*.deb | xargs -0 -P 2 -I{} dpkg-deb --extract {} root
rm -rf apt certificates.pem root/usr/share/doc root/usr/share/man

# What the packages' own scripts would do, and what tells LibreOffice that it has moved.
office=root/usr/lib/libreoffice
mkdir -p root/etc/libreoffice/registry
cp -R $office/share/.registry/. root/etc/libreoffice/registry
find root -type l -lname '/*' | while read -r link; do
  target=root$(readlink "$link")
  if [ -e "$target" ] || [ -L "$target" ]; then ln -sfnr "$target" "$link"; fi
done
sed -i 's|file:///usr/lib/libreoffice|${ORIGIN}/..|g; s|file:///etc/|${ORIGIN}/../../../../etc/|g' $office/program/*rc
