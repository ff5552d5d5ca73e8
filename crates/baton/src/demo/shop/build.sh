# Builds the catalogue, slowly, and notes each start.
mkdir -p build
echo started >> build/starts.log
for shelf in tea coffee cocoa biscuits; do
    sleep 1
    echo "listed $shelf" | tee -a build/catalogue.txt
done
echo "The catalogue is built."
