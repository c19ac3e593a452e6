/// Finds the outlines in a picture with OpenCV. It draws the picture itself, so it needs no file.
#include <iostream>
#include <opencv2/imgproc.hpp>
#include <vector>

#define STEP __attribute__((noinline))

using Outline = std::vector<cv::Point>;

class Scene
{
      public:
	STEP explicit Scene(int size) : picture(size, size, CV_8UC3, cv::Scalar::all(40))
	{
		cv::RNG random(1);
		for (int i = 0; i < 60; i++) {
			cv::Point centre(random(size), random(size));
			cv::circle(picture, centre, size / 100, cv::Scalar::all(200), cv::FILLED);
		}
	}

	STEP void smooth()
	{
		cv::Mat gray;
		cv::cvtColor(picture, gray, cv::COLOR_BGR2GRAY);
		cv::bilateralFilter(gray, picture, 15, 50, 50);
	}

	STEP std::vector<Outline> outlines() const
	{
		cv::Mat edges;
		std::vector<Outline> found;
		cv::Canny(picture, edges, 50, 150);
		cv::findContours(edges, found, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE);
		return found;
	}

      private:
	cv::Mat picture;
};

/// The greatest distance between two points of one outline, by trying all pairs.
STEP static double widest(const std::vector<Outline> &outlines)
{
	double most = 0;
	for (const Outline &outline : outlines)
		for (const cv::Point &a : outline)
			for (const cv::Point &b : outline)
				most = std::max(most, cv::norm(a - b));
	return most;
}

int main()
{
	Scene scene(2000);
	scene.smooth();
	std::vector<Outline> outlines = scene.outlines();
	std::cout << outlines.size() << " outlines, the widest " << widest(outlines) << "\n";
}
